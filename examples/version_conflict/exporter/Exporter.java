package exporter;

public class Exporter {
  public String export(String text) {
    return json.Json.write(text);
  }
}
