// The JVM's side of each calibration workload; workloads.lua is Albedo's. It uses no lambda and no string
// concatenation, which would load classes of their own. Arguments: the workload, its operations, and the bytes of
// garbage for each.
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Constructor;
import java.lang.reflect.Method;

public class Calibration {
  static final int GARBAGE_ARRAY_BYTES = 256, ARRAY_HEADER_BYTES = 16;
  static final int BEAN_CLASS_COUNT = 200, CALLS_PER_GETTER = 20, STRING_LENGTH = 20;
  static final String[] GETTERS = {"get1", "get2", "get3", "get4", "get5"};
  static Object sink;

  public static class Bean {
    public static int get1() { return 1; }
    public static int get2() { return 2; }
    public static int get3() { return 3; }
    public static int get4() { return 4; }
    public static int get5() { return 5; }
  }

  static class Loader extends ClassLoader {
    Loader() { super(Calibration.class.getClassLoader()); }
    Class<?> defineBean(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
  }

  static byte[] readBean() throws IOException {
    try (InputStream input = Calibration.class.getResourceAsStream("Calibration$Bean.class")) {
      byte[] bytes = new byte[input.available()];
      new DataInputStream(input).readFully(bytes);
      return bytes;
    }
  }

  static void loadClasses(ClassLoader loader) throws ClassNotFoundException {
    Class.forName("Calibration$Bean", false, loader);
    Class.forName("Calibration$Loader", false, loader);
  }

  static void callGetters(Class<?> bean) throws ReflectiveOperationException {
    for (String name : GETTERS) {
      Method getter = bean.getMethod(name);
      for (int call = 0; call < CALLS_PER_GETTER; call++) getter.invoke(null);
    }
  }

  static void internNumber(char[] digits, int number) {
    for (int index = digits.length - 1; index >= 0; index--, number /= 10) digits[index] = (char) ('0' + number % 10);
    sink = new String(digits).intern();
  }

  public static void main(String[] arguments) throws Exception {
    String workload = arguments[0];
    int operationCount = Integer.parseInt(arguments[1]), garbageBytes = Integer.parseInt(arguments[2]);
    byte[] beanBytes = readBean();
    char[] digits = new char[STRING_LENGTH];
    Loader sharedLoader = new Loader();
    loadClasses(sharedLoader);
    Class<?>[] beans = new Class<?>[workload.equals("soft") ? BEAN_CLASS_COUNT : 0];
    for (int index = 0; index < beans.length; index++) beans[index] = new Loader().defineBean(beanBytes);
    Constructor<?> xstream = null;
    if (workload.equals("xstream")) {
      xstream = Class.forName("com.thoughtworks.xstream.XStream").getConstructor();
      for (int call = 0; call < CALLS_PER_GETTER; call++) xstream.newInstance();
    }
    System.gc(); // The counts start here, without the objects of the JVM's startup.
    System.out.println("START");
    for (int operation = 0; operation < operationCount; operation++) {
      switch (workload) {
        case "loaders": loadClasses(new Loader()); break;
        case "shared": loadClasses(sharedLoader); break;
        case "define": new Loader().defineBean(beanBytes); break;
        case "soft": callGetters(beans[operation % beans.length]); break;
        case "intern": internNumber(digits, operation); break;
        case "xstream": sink = xstream.newInstance(); break;
        default: throw new IllegalArgumentException(workload);
      }
      for (int bytes = 0; bytes < garbageBytes; bytes += GARBAGE_ARRAY_BYTES)
        sink = new byte[GARBAGE_ARRAY_BYTES - ARRAY_HEADER_BYTES];
    }
  }
}
