// What spec/loading expects of initiating loaders, duplicates and constraints. Run: java spec/jdk/Loaders.java
import java.nio.file.*;
import java.util.*;
import javax.tools.ToolProvider;

public class Loaders {
  static Path classes;

  // Defines the classes named in `own` itself, before it asks its parent.
  static class Loader extends ClassLoader {
    final List<String> own;
    int asked;

    Loader(String name, ClassLoader parent, String... own) {
      super(name, parent);
      this.own = List.of(own);
    }

    Class<?> define(String name) {
      try {
        byte[] bytes = Files.readAllBytes(classes.resolve(name + ".class"));
        return defineClass(name, bytes, 0, bytes.length);
      } catch (java.io.IOException error) {
        throw new AssertionError(error);
      }
    }

    boolean has(String name) { return findLoadedClass(name) != null; }

    Class<?> load(String name) throws ClassNotFoundException { return Class.forName(name, false, this); }

    @Override protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
      if (name.equals("Data")) asked++;
      return !has(name) && own.contains(name) ? define(name) : super.loadClass(name, resolve);
    }
  }

  interface Step { Object run() throws Throwable; }

  static void show(String label, Step step) {
    try {
      System.out.println(label + ": " + step.run());
    } catch (Throwable error) {
      System.out.println(label + ": " + error.getClass().getSimpleName());
    }
  }

  static void compile(String... sources) throws Exception {
    classes = Files.createTempDirectory("loaders");
    List<String> command = new ArrayList<>();
    for (String source : sources)
      command.add(Files.writeString(classes.resolve(source.split(" ")[2] + ".java"), source).toString());
    ToolProvider.getSystemJavaCompiler().run(null, null, null, command.toArray(String[]::new));
  }

  // Makes a `name` in a child loader that has a Data of its own, once each loader named has loaded its Data.
  static Object clash(String name, boolean parentFirst, boolean childFirst) throws Exception {
    Loader parent = new Loader("parent", null, "Data", "Service", "Api");
    Loader child = new Loader("child", parent, "Data", name);
    if (parentFirst) parent.load("Data");
    if (childFirst) child.load("Data");
    Class<?> made = child.load(name);
    System.out.print("(defined) ");
    made.getConstructor().newInstance();
    System.out.print("(constructed) ");
    parent.load("Data");
    child.load("Data");
    return "no error";
  }

  public static void main(String[] arguments) throws Exception {
    compile("public class Data {}", "public class Heir extends Data {}",
        "public class Service { public void take(Data d) {} }", "public interface Api { void take(Data[] d); }",
        "public class Plugin extends Service { public void take(Data d) {} }",
        "public class Implementer implements Api { public void take(Data[] d) {} }",
        "public class Bystander extends Service { public void other(Data d) {} }");

    Loader c = new Loader("c", null, "Data"), b = new Loader("b", c), a = new Loader("a", b);
    a.load("Data");
    show("a, b, c record it", () -> List.of(a.has("Data"), b.has("Data"), c.has("Data")));
    a.load("Data");
    show("times a was asked", () -> a.asked);
    show("defining it twice", () -> c.define("Data"));
    show("defining it in an initiating loader", () -> a.define("Data"));
    show("defining it in a loader between", () -> b.define("Data"));

    Loader heirs = new Loader("heirs", c, "Heir");
    heirs.load("Heir");
    show("a superclass is recorded", () -> heirs.has("Data"));
    show("a missing superclass", () -> new Loader("orphans", null, "Heir").load("Heir"));
    show("a missing parameter type", () -> new Loader("partial", null, "Service").load("Service").getMethods());
    show("a class of another name", () -> Class.forName("Other", false, new ClassLoader() {
      @Override protected Class<?> findClass(String name) throws ClassNotFoundException { return c.load("Data"); }
    }));

    show("an override, both loaded", () -> clash("Plugin", true, true));
    show("an override, neither loaded", () -> clash("Plugin", false, false));
    show("an interface method", () -> clash("Implementer", true, true));
    show("no override", () -> clash("Bystander", true, true));
  }
}
