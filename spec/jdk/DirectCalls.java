// The reference for direct_calls_spec.lua. Usage: java DirectCalls.java SOURCE_FILE
//
// SOURCE_FILE has one class after another, each introduced by "//class HIERARCHY NAME LOADER". A line that ends in
// "//member ID" or "//probe ID" is removed if javac rejects it, and any other error removes the whole hierarchy. Each
// remaining probe then runs on an instance of each class of its hierarchy. Output lines:
//   invalid HIERARCHY | removed ID | bridge CLASS PARAMETER_TYPE | unverifiable CLASS | result ID RECEIVER VALUE
import com.sun.source.util.JavacTask;
import java.io.*;
import java.lang.reflect.*;
import java.net.URI;
import java.nio.file.*;
import java.util.*;
import javax.tools.*;

public class DirectCalls {
  static final Map<String, Source> sources = new LinkedHashMap<>();
  static final Map<String, ByteArrayOutputStream> classFiles = new HashMap<>();
  static final Map<String, Loader> loaders = new HashMap<>();
  static final PrintWriter output = new PrintWriter(System.out);
  static boolean includesProbes;

  static class Source extends SimpleJavaFileObject {
    final String hierarchy, className, loaderName;
    final List<String> lines = new ArrayList<>();

    Source(String[] words) {
      super(URI.create("string:///" + words[2].replace('.', '/') + ".java"), Kind.SOURCE);
      hierarchy = words[1];
      className = words[2];
      loaderName = words[3];
    }

    public CharSequence getCharContent(boolean ignoresErrors) {
      return String.join("\n", lines.stream().map(line -> includesProbes || !line.contains("//probe") ? line : "").toList());
    }
  }

  // Defines the classes that are assigned to it, and delegates the others to their own loaders.
  static class Loader extends ClassLoader {
    protected Class<?> findClass(String name) throws ClassNotFoundException {
      if (!sources.containsKey(name)) throw new ClassNotFoundException(name);
      if (getLoader(name) != this) return getLoader(name).loadClass(name);
      byte[] bytes = classFiles.get(name).toByteArray();
      return defineClass(name, bytes, 0, bytes.length);
    }
  }

  static Loader getLoader(String className) {
    return loaders.computeIfAbsent(sources.get(className).loaderName, name -> new Loader());
  }

  static void removeLine(Source source, int index) {
    String line = source.lines.get(index);
    if (line.contains("//")) {
      output.println("removed " + line.substring(line.lastIndexOf(' ') + 1));
      source.lines.set(index, "");
    } else if (!line.isEmpty() && sources.values().removeIf(other -> other.hierarchy.equals(source.hierarchy))) {
      output.println("invalid " + source.hierarchy);
    }
  }

  // Compiles, and removes what javac rejects, until it rejects nothing.
  static void compileSources() throws IOException {
    JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
    var files = new ForwardingJavaFileManager<JavaFileManager>(compiler.getStandardFileManager(null, null, null)) {
      public JavaFileObject getJavaFileForOutput(Location location, String name, JavaFileObject.Kind kind, FileObject sibling) {
        return new SimpleJavaFileObject(URI.create("bytes:///" + name), kind) {
          public OutputStream openOutputStream() {
            classFiles.put(name, new ByteArrayOutputStream());
            return classFiles.get(name);
          }
        };
      }
    };
    for (boolean hasErrors = true; hasErrors;) {
      var diagnostics = new DiagnosticCollector<JavaFileObject>();
      var options = List.of("-proc:none", "-nowarn", "-Xmaxerrs", "1000000");
      var task = (JavacTask) compiler.getTask(null, files, diagnostics, options, null, List.copyOf(sources.values()));
      task.analyze();
      var errors = diagnostics.getDiagnostics().stream().filter(item -> item.getKind() == Diagnostic.Kind.ERROR).toList();
      for (var error : errors) removeLine((Source) error.getSource(), (int) error.getLineNumber() - 1);
      hasErrors = !errors.isEmpty();
      if (!hasErrors && includesProbes) task.generate();
    }
  }

  static Object runProbe(Method probe, Object receiver) throws IllegalAccessException {
    probe.setAccessible(true);
    try {
      return probe.invoke(null, receiver);
    } catch (InvocationTargetException exception) {
      return exception.getCause().getClass().getSimpleName();
    }
  }

  static void runHierarchy(List<Source> hierarchy) throws Exception {
    List<Object> receivers = new ArrayList<>();
    List<Method> methods = new ArrayList<>();
    for (Source source : hierarchy) {
      try {
        Class<?> type = Class.forName(source.className, true, getLoader(source.className));
        methods.addAll(List.of(type.getDeclaredMethods()));
        if (type.isInterface()) continue;
        Constructor<?> constructor = type.getDeclaredConstructor();
        constructor.setAccessible(true);
        receivers.add(constructor.newInstance());
      } catch (VerifyError error) { // javac allowed a protected access, but the two packages have different loaders
        output.println("unverifiable " + source.className);
      }
    }
    for (Method method : methods) {
      if (method.isBridge() && method.getReturnType() == Object.class)
        output.println("bridge " + method.getDeclaringClass().getName() + " " + method.getParameterTypes()[0].getSimpleName());
      if (!method.getName().startsWith("probe")) continue;
      for (Object receiver : receivers)
        output.println(String.join(" ", "result", method.getName().substring("probe".length()),
            receiver.getClass().getName(), String.valueOf(runProbe(method, receiver))));
    }
  }

  public static void main(String[] arguments) throws Exception {
    Source source = null;
    for (String line : Files.readAllLines(Path.of(arguments[0]))) {
      if (!line.startsWith("//class")) {
        source.lines.add(line);
        continue;
      }
      source = new Source(line.split(" "));
      sources.put(source.className, source);
    }
    compileSources();
    includesProbes = true;
    compileSources();
    Map<String, List<Source>> hierarchies = new LinkedHashMap<>();
    for (Source item : sources.values()) hierarchies.computeIfAbsent(item.hierarchy, name -> new ArrayList<>()).add(item);
    for (List<Source> hierarchy : hierarchies.values()) runHierarchy(hierarchy);
    output.flush();
  }
}
