package json;

public class Json {
  public static String write(Object value) {
    return "\"" + value + "\"";
  }
}
