package app;

public class Main {
  public static void main(String[] arguments) {
    System.out.println(json.Json.write("hello"));
  }
}
