// Usage: ListMethods JAR MIN_METHOD_COUNT, with the jar on the class path.
// Loads every class of a jar and lists its methods, as lua/list_methods.lua does.
import java.util.Collections;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

public class ListMethods {
  public static void main(String[] arguments) throws Exception {
    int methodCount = 0;
    for (ZipEntry entry : Collections.list(new ZipFile(arguments[0]).entries())) {
      String path = entry.getName();
      if (!path.endsWith(".class") || path.contains("-")) continue;
      String name = path.substring(0, path.length() - ".class".length()).replace('/', '.');
      methodCount += Class.forName(name, false, ListMethods.class.getClassLoader()).getMethods().length;
    }
    if (methodCount < Integer.parseInt(arguments[1])) throw new AssertionError(methodCount);
  }
}
