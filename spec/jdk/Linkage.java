// The JDK's side of linkage_spec.lua. Usage: Linkage DIRECTORY CLASS...
// It compiles the sources in DIRECTORY, those of `app` and `plugin` against `old`. It then runs each class against `new`,
// and prints its linkage error, or "links". A class of `plugin` runs in a child-first loader.
import java.lang.reflect.InvocationTargetException;
import java.net.*;
import java.nio.file.*;
import java.util.*;
import javax.tools.ToolProvider;

public class Linkage {
  static class ChildFirstLoader extends URLClassLoader {
    ChildFirstLoader(URL directory, ClassLoader parent) {
      super(new URL[] {directory}, parent);
    }

    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
      if (findLoadedClass(name) == null && findResource(name.replace('.', '/') + ".class") != null) return findClass(name);
      return super.loadClass(name, resolve);
    }
  }

  static void compile(Path directory, Path classpath) throws Exception {
    List<String> arguments = new ArrayList<>(List.of("-nowarn", "-d", directory.toString(), "-cp", classpath.toString(),
        "--add-exports", "java.base/sun.security.x509=ALL-UNNAMED"));
    Files.walk(directory).map(Path::toString).filter(name -> name.endsWith(".java")).forEach(arguments::add);
    if (ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments.toArray(String[]::new)) != 0) System.exit(1);
  }

  static String runClass(String name, ClassLoader loader) throws Exception {
    try {
      var method = loader.loadClass(name).getDeclaredMethod("run");
      method.setAccessible(true);
      method.invoke(null);
      return "links";
    } catch (InvocationTargetException e) {
      return e.getCause().getClass().getSimpleName();
    } catch (LinkageError e) {
      return e.getClass().getSimpleName();
    }
  }

  public static void main(String[] arguments) throws Exception {
    Path root = Path.of(arguments[0]);
    for (String directory : List.of("old", "new", "app", "plugin"))
      compile(root.resolve(directory), root.resolve(directory.equals("new") ? "new" : "old"));
    URL[] urls = {root.resolve("app").toUri().toURL(), root.resolve("new").toUri().toURL()};
    for (String name : Arrays.copyOfRange(arguments, 1, arguments.length)) {
      ClassLoader loader = new URLClassLoader(urls, ClassLoader.getPlatformClassLoader());
      if (name.startsWith("plugin.")) {
        loader.loadClass("lib.Token");
        loader = new ChildFirstLoader(root.resolve("plugin").toUri().toURL(), loader);
        loader.loadClass("lib.Token");
      }
      System.out.println(name + " " + runClass(name, loader));
    }
  }
}
