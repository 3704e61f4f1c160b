import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;

/** Usage: Workloads NAME MEGABYTES. Allocates about that much, in a pattern whose effect on young pauses is known. */
public class Workloads {
  static final int STEP_BYTES = 4096;
  static Object garbage;

  static class Loader extends ClassLoader {
    void define(byte[] classFile) { defineClass(null, classFile, 0, classFile.length); }
  }

  static class Node {
    Node next;
  }

  static byte[] createEmptyClassFile() throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    DataOutputStream output = new DataOutputStream(bytes);
    output.writeInt(0xCAFEBABE);
    output.writeInt(50); // version
    output.writeShort(5); // constant pool count
    String[] names = {"Empty", "java/lang/Object"};
    for (int index = 0; index < names.length; index++) {
      output.writeByte(1); // Utf8
      output.writeUTF(names[index]);
      output.writeByte(7); // Class
      output.writeShort(2 * index + 1);
    }
    for (int value : new int[] {0x21, 2, 4, 0, 0, 0, 0}) output.writeShort(value);
    return bytes.toByteArray();
  }

  static Node createList(int length) {
    Node head = null;
    for (int index = 0; index < length; index++) {
      Node node = new Node();
      node.next = head;
      head = node;
    }
    return head;
  }

  public static void main(String[] arguments) throws Exception {
    String name = arguments[0];
    int stepCount = Integer.parseInt(arguments[1]) * ((1 << 20) / STEP_BYTES);
    byte[] classFile = createEmptyClassFile();
    Object[] retained = new Object[name.equals("cache") ? 40000 : name.equals("window") ? 2000 : 256];
    for (int step = 0; step < stepCount; step++) {
      garbage = new byte[STEP_BYTES - 16];
      switch (name) {
        case "garbage": // healthy
          break;
        case "cache": // healthy: a constant share is promoted, and dies in the old generation
        case "window": // healthy: the same share, but it dies within 9 MB of allocation
          retained[step % retained.length] = new byte[400];
          break;
        case "loaders": // root growth
        case "loaders-gc": // the same, with full collections
          Class.forName("java.util.ArrayList", false, new Loader());
          if (name.equals("loaders-gc") && step % (stepCount / 3 + 1) == stepCount / 3) System.gc();
          break;
        case "intern": // root growth in JDK 8 and earlier, if the strings survive
          retained[step % retained.length] = new Object[] {("key" + step).intern(), retained[step % retained.length]};
          break;
        case "queue": // survivor growth: the data in flight grows
          if (step % 4 == 0) retained[step / 4 % retained.length] = createList(4 + (int) (1000L * step / stepCount));
          break;
        case "define": // metaspace churn
          if (step % 8 == 0) new Loader().define(classFile);
          break;
        case "startup": // healthy: the classes of the first half of the run stay loaded
          if (step % 8 == 0 && step < stepCount / 2) {
            Loader loader = new Loader();
            loader.define(classFile);
            retained[0] = new Object[] {loader, retained[0]};
          }
          break;
        default:
          throw new IllegalArgumentException("unknown workload " + name);
      }
    }
  }
}
