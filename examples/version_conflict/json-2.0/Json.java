package json;

public class Json {
  // Version 1.0 takes an Object. Most source still compiles, but the descriptor has changed.
  public static String write(CharSequence value) {
    return "\"" + value + "\"";
  }
}
