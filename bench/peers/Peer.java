import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.List;

/** OpenJDK's variant, in Java 8: {@code Peer workload [size [depth]]}. One process runs one workload, so profiles stay clean. */
public class Peer {
  interface Workload { long run(int count) throws Exception; }

  public static class Small {
    public int x = 1, y;
    public int step(int from) { return from + x; }
  }

  public static class Eight extends Small {
    public int m0(int from) { return from + x; }
    public int m1(int from) { return from + x; }
    public int m2(int from) { return from + x; }
    public int m3(int from) { return from + x; }
    public int m4(int from) { return from + x; }
    public int m5(int from) { return from + x; }
    public int m6(int from) { return from + x; }
    public int m7(int from) { return from + x; }
  }

  public interface Stepper { int step(int from); }
  public static class Target extends Small implements Stepper {}

  static final class Loader extends ClassLoader {
    Loader() { super(APP); }
    Class<?> defineSmallClass() { return defineClass(SMALL, smallBytes, 0, smallBytes.length); }
  }

  static class Node { Node left, right; }
  static final class WideNode extends Node { int i, j; }

  static final String SMALL = "Peer$Small";
  static final ClassLoader APP = Peer.class.getClassLoader();
  static final List<GarbageCollectorMXBean> COLLECTORS = ManagementFactory.getGarbageCollectorMXBeans();
  static final com.sun.management.ThreadMXBean THREADS =
      (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
  static byte[] smallBytes;
  static Object sink;
  /** A workload sets {@code nanos} when only part of it is to be timed. */
  static long nanos, retained;

  static long getAllocatedBytes() { return THREADS.getThreadAllocatedBytes(Thread.currentThread().getId()); }
  static long getCollectionMillis() { return COLLECTORS.get(0).getCollectionTime() + COLLECTORS.get(1).getCollectionTime(); }

  /** The live heap and metaspace. What HotSpot takes from malloc for a loader is not counted. */
  static long measureLiveBytes() {
    System.gc();
    long bytes = 0;
    for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans())
      if (pool.getName().equals("Metaspace") || pool.getName().startsWith("Tenured")) bytes += pool.getUsage().getUsed();
    return bytes;
  }

  /** Allocates until eden is full, and times the allocation that collected. */
  static long measureYoungPause() {
    GarbageCollectorMXBean young = COLLECTORS.get(0);
    for (long before = young.getCollectionCount();;) {
      long start = System.nanoTime();
      sink = new byte[4096];
      long pause = System.nanoTime() - start;
      if (young.getCollectionCount() != before) return pause;
    }
  }

  static Class<?>[] defineAll(int count) {
    Class<?>[] classes = new Class<?>[count];
    for (int i = 0; i < count; i++) classes[i] = new Loader().defineSmallClass();
    return classes;
  }

  static long loadAll(int count) throws Exception {
    long found = 0;
    for (int i = 0; i < count; i++) if (Class.forName(SMALL, false, new Loader()) == Small.class) found++;
    return found;
  }

  /** Call 16 generates the accessor, and call 17 is the first to run it. */
  static long inflateMethods(int count) throws Exception {
    Class<?>[] classes = defineAll(count);
    Method[] methods = new Method[count];
    Object[] objects = new Object[count];
    for (int i = 0; i < count; i++) {
      methods[i] = classes[i].getMethod("step", int.class);
      objects[i] = classes[i].getConstructor().newInstance();
      for (int call = 1; call <= 15; call++) methods[i].invoke(objects[i], 0);
    }
    long before = measureLiveBytes(), sum = 0, start = System.nanoTime();
    for (int i = 0; i < count; i++)
      sum += (Integer) methods[i].invoke(objects[i], (Integer) methods[i].invoke(objects[i], -1));
    nanos = System.nanoTime() - start;
    sink = new Object[] {methods, objects};
    retained = measureLiveBytes() - before;
    return sum;
  }

  static Node buildBareTree(int depth) {
    if (depth == 0) return new Node();
    Node left = buildBareTree(depth - 1), right = buildBareTree(depth - 1), node = new Node();
    node.left = left;
    node.right = right;
    return node;
  }

  static Node buildWideTree(int depth) {
    if (depth == 0) return new WideNode();
    Node left = buildWideTree(depth - 1), right = buildWideTree(depth - 1), node = new WideNode();
    node.left = left;
    node.right = right;
    return node;
  }

  static Node populateTree(Node node, int depth) {
    if (depth == 0) return node;
    node.left = new WideNode();
    node.right = new WideNode();
    populateTree(node.left, depth - 1);
    populateTree(node.right, depth - 1);
    return node;
  }

  static long countNodes(Node node) { return node.left == null ? 1 : 1 + countNodes(node.left) + countNodes(node.right); }
  static int getTreeNodeCount(int depth) { return (2 << depth) - 1; }

  static long runBinaryTrees(int maxDepth) {
    long nodes = countNodes(buildBareTree(maxDepth + 1));
    Node longLived = buildBareTree(maxDepth);
    for (int depth = 4; depth <= maxDepth; depth += 2)
      for (int i = 1 << (maxDepth - depth + 4); i > 0; i--) nodes += countNodes(buildBareTree(depth));
    return nodes + countNodes(longLived);
  }

  static long runGcBench() {
    long nodes = countNodes(buildWideTree(18));
    Node longLived = populateTree(new WideNode(), 16);
    double[] array = new double[500000];
    for (int i = 0; i < array.length / 2; i++) array[i] = i;
    for (int depth = 4; depth <= 16; depth += 2)
      for (int topDown = 0; topDown < 2; topDown++) {
        for (int i = 2 * getTreeNodeCount(18) / getTreeNodeCount(depth); i > 1; i--)
          if ((topDown == 1 ? populateTree(new WideNode(), depth) : buildWideTree(depth)).left == null) return -1;
        nodes += countNodes(topDown == 1 ? populateTree(new WideNode(), depth) : buildWideTree(depth));
      }
    return array[1000] == 1000 ? nodes + countNodes(longLived) : -1;
  }

  /** Loops take their receivers from arrays in rotation, so that the compiler cannot hoist the workload out. */
  static Workload prepareWorkload(String workload, int size, int depth) throws Exception {
    switch (workload) {
      case "invoke": {
        Method[] methods = new Method[8];
        for (int i = 0; i < 8; i++) methods[i] = Eight.class.getMethod("m" + i, int.class);
        Object object = new Eight();
        return count -> {
          long sum = 0;
          for (int i = 0; i < count; i++) sum += (Integer) methods[i & 7].invoke(object, i) - i;
          return sum;
        };
      }
      case "lookup_invoke": {
        String[] names = {"m0", "m1", "m2", "m3", "m4", "m5", "m6", "m7"};
        Class<?>[] types = {int.class};
        Object object = new Eight();
        return count -> {
          long sum = 0;
          for (int i = 0; i < count; i++)
            sum += (Integer) Eight.class.getMethod(names[i & 7], types).invoke(object, i) - i;
          return sum;
        };
      }
      case "proxy": {
        Target target = new Target();
        Stepper proxy = (Stepper) java.lang.reflect.Proxy.newProxyInstance(
            APP, new Class<?>[] {Stepper.class}, (self, method, arguments) -> method.invoke(target, arguments));
        return count -> {
          int result = 0;
          for (int i = 0; i < count; i++) result = proxy.step(result);
          return result;
        };
      }
      case "get_method": {
        Class<?> leaf = Class.forName("Shapes$C" + size + "_" + depth);
        String[] names = new String[size];
        for (int i = 0; i < size; i++) names[i] = ("m0_" + i).intern();
        Class<?>[] types = {int.class};
        return count -> {
          long sum = 0;
          for (int i = 0, next = 0; i < count; i++, next = next + 1 == size ? 0 : next + 1)
            sum += leaf.getMethod(names[next], types).getParameterCount();
          return sum;
        };
      }
      case "field_get": {
        Field field = Small.class.getField("x");
        Object[] objects = new Object[8];
        for (int i = 0; i < 8; i++) objects[i] = new Small();
        return count -> {
          long sum = 0;
          for (int i = 0; i < count; i++) sum += field.getInt(objects[i & 7]);
          return sum;
        };
      }
      case "inflate": return Peer::inflateMethods;
      case "load": return count -> {
        System.gc();
        long start = System.nanoTime(), found = loadAll(count);
        nanos = System.nanoTime() - start;
        return found;
      };
      case "define": return count -> {
        long before = measureLiveBytes(), start = System.nanoTime();
        Class<?>[] classes = defineAll(count);
        nanos = System.nanoTime() - start;
        sink = classes;
        retained = measureLiveBytes() - before;
        return classes[count - 1].getName().equals(SMALL) ? count : -1;
      };
      case "unload": return count -> {
        System.gc();
        sink = defineAll(count);
        sink = null;
        long before = ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount(), start = System.nanoTime();
        System.gc();
        nanos = System.nanoTime() - start;
        return Math.min(count, ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount() - before);
      };
      case "pause": {
        // A young collection treats every loader as a root, so dead ones age and are tenured.
        long found = loadAll(size);
        for (int age = 0; age <= 15; age++) measureYoungPause();
        return count -> {
          for (int i = 0; i < count; i++) nanos += measureYoungPause();
          return found == size && COLLECTORS.get(1).getCollectionCount() == 0 ? count : -1;
        };
      }
      case "copy": return count -> {
        measureYoungPause();
        Node tree = buildBareTree(size);
        nanos = measureYoungPause();
        return countNodes(tree);
      };
      case "binary_trees": return count -> runBinaryTrees(size);
      case "gcbench": return count -> runGcBench();
      default: throw new IllegalArgumentException("no workload named " + workload);
    }
  }

  public static void main(String[] args) throws Exception {
    smallBytes = Files.readAllBytes(Paths.get(Peer.class.getResource(SMALL + ".class").toURI()));
    Workload workload = prepareWorkload(args[0], args.length > 1 ? Integer.parseInt(args[1]) : 0,
        args.length > 2 ? Integer.parseInt(args[2]) : 0);
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in));
    System.out.println("ready");
    for (String line; (line = requests.readLine()) != null;) {
      int count = Integer.parseInt(line);
      sink = null;
      nanos = retained = 0;
      long millis = getCollectionMillis(), bytes = getAllocatedBytes(), start = System.nanoTime(), result = workload.run(count);
      if (nanos == 0) nanos = System.nanoTime() - start;
      bytes = getAllocatedBytes() - bytes;
      System.out.println("result=" + result + " seconds=" + nanos / 1e9 + " collecting="
          + (getCollectionMillis() - millis) / 1e3 + " bytes=" + bytes + " retained=" + retained);
    }
  }
}
