// The JDK's side of reflection_spec.lua. Each argument is a jar, a directory or "java.base". It prints the argument, and
// then for each of its classes lines of class, question and answer.
// It runs on JDK 8 too, so it calls the newer methods reflectively, and omits the questions that the JDK lacks.
import java.io.*;
import java.lang.annotation.Annotation;
import java.lang.reflect.*;
import java.net.URI;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.stream.*;

public class Reflection {
  static final PrintStream output = new PrintStream(new BufferedOutputStream(new FileOutputStream(FileDescriptor.out)));
  static final boolean IS_JDK_8 = System.getProperty("java.specification.version").equals("1.8");
  static Object unsafe;

  static Object call(Object receiver, String name, Object... arguments) throws Exception {
    for (Method method : receiver.getClass().getMethods())
      if (method.getName().equals(name) && method.getParameterCount() == arguments.length)
        try {
          return method.invoke(receiver, arguments);
        } catch (InvocationTargetException e) {
          if (e.getCause() instanceof Error) throw (Error) e.getCause();
          throw e;
        }
    throw new NoSuchMethodException(name);
  }

  static <T> String join(T[] items, Function<T, String> format) {
    return items == null ? "nil" : Arrays.stream(items).map(format).collect(Collectors.joining(",", "[", "]"));
  }

  static <T> String joinSorted(T[] items, Function<T, String> format) {
    return join(Arrays.stream(items).map(format).sorted().toArray(String[]::new), text -> text);
  }

  static String formatText(String text) {
    StringBuilder result = new StringBuilder();
    text.codePoints().forEach(c -> result.append(c >= ' ' && c <= '~' ? String.valueOf((char) c) : "\\" + c + ";"));
    return result.toString();
  }

  static String formatValue(Object value) {
    if (value == null) return "nil";
    if (value instanceof String) return "'" + formatText((String) value) + "'";
    if (value instanceof Character) return String.valueOf((int) (Character) value);
    if (value instanceof Float || value instanceof Double)
      return "bits " + Double.doubleToLongBits(((Number) value).doubleValue());
    if (value instanceof Class) return ((Class<?>) value).getTypeName();
    if (value instanceof Enum) return ((Enum<?>) value).name() + "#" + ((Enum<?>) value).ordinal();
    if (value instanceof Annotation) return formatAnnotation((Annotation) value);
    if (!value.getClass().isArray()) return value.toString();
    return join(IntStream.range(0, Array.getLength(value)).mapToObj(i -> Array.get(value, i)).toArray(),
        Reflection::formatValue);
  }

  static String formatAnnotation(Annotation annotation) {
    Method[] elements = Arrays.stream(annotation.annotationType().getDeclaredMethods())
        .filter(method -> Modifier.isAbstract(method.getModifiers())).toArray(Method[]::new);
    return "@" + annotation.annotationType().getName() + joinSorted(elements, element -> {
      try {
        return element.getName() + "=" + formatValue(Proxy.getInvocationHandler(annotation).invoke(annotation, element, null));
      } catch (Throwable e) {
        return element.getName() + "=error";
      }
    });
  }

  static String formatId(Member member) {
    String prefix = member.getDeclaringClass().getName() + "#" + (member instanceof Constructor ? "<init>" : member.getName());
    if (member instanceof Field) return prefix + ":" + ((Field) member).getType().getTypeName();
    return Arrays.stream(((Executable) member).getParameterTypes()).map(Class::getTypeName)
        .collect(Collectors.joining(",", prefix + "(", "):"))
        + (member instanceof Method ? ((Method) member).getReturnType().getTypeName() : "void");
  }

  static String formatMember(Member member) {
    String text = formatId(member) + " " + member.getModifiers() + " "
        + formatValue(((AnnotatedElement) member).getDeclaredAnnotations());
    if (member instanceof Field) return text;
    Executable executable = (Executable) member;
    Annotation[][] annotations = executable.getParameterAnnotations();
    Parameter[] parameters = executable.getParameters();
    for (int i = 0; i < parameters.length; i++)
      text += " " + parameters[i].getName()
          + formatValue(i < annotations.length ? annotations[i] : new Annotation[0]);
    return text;
  }

  static String formatRecordComponent(Object component) {
    try {
      return call(component, "getName") + " " + formatId((Member) call(component, "getAccessor")) + " "
          + formatValue(((AnnotatedElement) component).getAnnotations());
    } catch (Exception e) {
      throw new IllegalStateException(e);
    }
  }

  // Before a class is initialized, its static fields hold exactly their constant values. Unsafe does not initialize it.
  static String formatConstants(Class<?> type) throws Exception {
    List<String> constants = new ArrayList<>();
    for (Field field : type.getDeclaredFields()) {
      Class<?> fieldType = field.getType();
      if (!Modifier.isStatic(field.getModifiers()) || !(fieldType.isPrimitive() || fieldType == String.class)) continue;
      String name = fieldType.getName();
      String getter = fieldType.isPrimitive() ? "get" + name.substring(0, 1).toUpperCase() + name.substring(1)
          : unsafe.getClass().getName().startsWith("sun.") ? "getObject" : "getReference";
      Object value = unsafe.getClass().getMethod(getter, Object.class, long.class)
          .invoke(unsafe, call(unsafe, "staticFieldBase", field), call(unsafe, "staticFieldOffset", field));
      constants.add(field.getName() + "=" + formatValue(value));
    }
    return (Boolean) call(unsafe, "shouldBeInitialized", type) ? join(constants.toArray(), String::valueOf) : null;
  }

  // Runs the class's initializer, which may need what the classpath lacks.
  static String formatEnumConstants(Class<?> type) {
    try {
      return formatValue(type.getEnumConstants());
    } catch (LinkageError e) {
      return null;
    }
  }

  static void printAnswer(String name, String question, Callable<Object> ask) throws Exception {
    Object answer;
    try {
      answer = ask.call();
    } catch (LinkageError e) {
      answer = e.getClass().getSimpleName();
    } catch (NoSuchMethodException e) {
      answer = null;
    }
    if (answer != null) output.println(name + "\t" + question + "\t" + answer);
  }

  static void printClass(String name, ClassLoader loader) throws Exception {
    Class<?>[] loaded = {null};
    printAnswer(name, "header", () -> {
      Class<?> type = loaded[0] = Class.forName(name, false, loader);
      return type.getModifiers() + " " + formatValue(type.getSuperclass()) + " " + formatValue(type.getInterfaces()) + " "
          + type.isEnum() + " " + type.isAnnotation() + " " + type.isSynthetic();
    });
    Class<?> type = loaded[0];
    if (type == null) return;
    printAnswer(name, "constants", () -> formatConstants(type));
    printAnswer(name, "declared fields", () -> join(type.getDeclaredFields(), Reflection::formatMember));
    printAnswer(name, "declared methods", () -> joinSorted(type.getDeclaredMethods(), Reflection::formatMember));
    printAnswer(name, "constructors", () -> joinSorted(type.getDeclaredConstructors(), Reflection::formatMember));
    // JDK 8 repeats or omits inherited fields, depending on its caches, and lists some overridden interface methods.
    if (!IS_JDK_8) printAnswer(name, "fields", () -> joinSorted(type.getFields(), Reflection::formatId));
    if (!IS_JDK_8) printAnswer(name, "methods", () -> joinSorted(type.getMethods(), Reflection::formatId));
    printAnswer(name, "annotations", () -> joinSorted(type.getAnnotations(), Reflection::formatValue));
    printAnswer(name, "enum constants", () -> formatEnumConstants(type));
    printAnswer(name, "nest host", () -> formatValue(call(type, "getNestHost")));
    printAnswer(name, "nest members", () -> formatValue(call(type, "getNestMembers")));
    printAnswer(name, "permitted subclasses", () -> formatValue(call(type, "getPermittedSubclasses")));
    printAnswer(name, "record components",
        () -> join((Object[]) call(type, "getRecordComponents"), Reflection::formatRecordComponent));
  }

  static Path openSource(String source) throws IOException {
    if (source.equals("java.base")) {
      Path runtimeJar = Paths.get(System.getProperty("java.home"), "lib", "rt.jar");
      return Files.exists(runtimeJar) ? openSource(runtimeJar.toString()) : Paths.get(URI.create("jrt:/java.base"));
    }
    Path path = Paths.get(source);
    return Files.isDirectory(path) ? path : FileSystems.newFileSystem(path, (ClassLoader) null).getPath("/");
  }

  public static void main(String[] arguments) throws Exception {
    Field instance = Class.forName(IS_JDK_8 ? "sun.misc.Unsafe" : "jdk.internal.misc.Unsafe").getDeclaredField("theUnsafe");
    instance.setAccessible(true);
    unsafe = instance.get(null);
    ClassLoader parent = ClassLoader.getSystemClassLoader().getParent();
    for (String source : arguments) {
      output.println(source);
      Path root = openSource(source);
      URL[] urls = source.equals("java.base") ? new URL[0] : new URL[] {Paths.get(source).toRealPath().toUri().toURL()};
      ClassLoader loader = new URLClassLoader(urls, parent);
      for (Path file : (Iterable<Path>) Files.walk(root).sorted()::iterator) {
        String path = root.relativize(file).toString();
        if (path.endsWith(".class") && !path.endsWith("module-info.class") && !path.startsWith("META-INF"))
          printClass(path.substring(0, path.length() - ".class".length()).replace('/', '.'), loader);
      }
    }
    output.flush();
    System.exit(0); // an initializer may have started a thread
  }
}
