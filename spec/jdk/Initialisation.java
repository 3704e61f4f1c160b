// What spec/loading/initialisation_spec.lua expects. Run: java spec/jdk/Initialisation.java
public class Initialisation {
  static final StringBuilder log = new StringBuilder();

  static int note(String name) {
    log.append(name).append(' ');
    return 1;
  }

  interface Step { void run() throws Throwable; }

  static void show(String label, Step step) {
    log.setLength(0);
    try {
      step.run();
    } catch (Throwable error) {
      for (Throwable e = error; e != null; e = e.getCause()) note(e.getClass().getSimpleName());
    }
    System.out.println(label + ": " + log);
  }

  static class Idle { static int x = note("Idle"); static void m() {} }

  interface Plain { int x = note("Plain"); }
  interface Top { int x = note("Top"); default void top() {} }
  interface Middle extends Top { int y = note("Middle"); }
  interface Low { int x = note("Low"); default void low() {} }
  static class Base { static { note("Base"); } }
  static class Derived extends Base implements Plain, Middle, Low { static { note("Derived"); } }

  interface Upper { int x = note("Upper"); default void m() {} }
  interface Lower extends Upper { int y = note("Lower"); }

  static class Owner { public static int x = note("Owner"); public static void m() {} }
  static class Heir extends Owner { static { note("Heir"); } }

  static class Broken { static { if (note("Broken") == 1) throw new RuntimeException(); } public static void m() {} }
  static class BrokenHeir extends Broken { static { note("BrokenHeir"); } }
  static class BrokenBase { static { if (note("BrokenBase") == 1) throw new RuntimeException(); } }
  static class Victim extends BrokenBase { static { note("Victim"); } }
  static class Fatal { static { if (note("Fatal") == 1) throw new NoSuchFieldError(); } }

  static class Ping { static int x = Pong.y + 1; }
  static class Pong { static int y = Ping.x + 10; }
  static class Parent { static { note("Parent"); new Child(); note("Parent-done"); } }
  static class Child extends Parent { static { note("Child"); } Child() { note("new-Child"); } }

  static class Checked { static { note("Checked"); } public static void m(int x) {} }

  public static void main(String[] arguments) {
    show("passive uses", () -> {
      Class.forName(Idle.class.getName(), false, Idle.class.getClassLoader());
      Idle.class.getDeclaredMethod("m").setAccessible(true);
      Idle.class.getDeclaredField("x");
      Idle.class.isInstance(new Idle[1]);
    });
    show("order", Derived::new);
    show("an interface alone", () -> note("" + Lower.y));
    show("an inherited static", () -> Heir.class.getMethod("m").invoke(null));
    show("failure through invoke", () -> Broken.class.getMethod("m").invoke(null));
    show("again", () -> Broken.class.getMethod("m").invoke(null));
    show("a subclass afterwards", BrokenHeir::new);
    show("a superclass that fails", Victim::new);
    show("again", Victim::new);
    show("an Error is not wrapped", Fatal::new);
    show("a cycle", () -> note(Ping.x + " " + Pong.y));
    show("a superclass that uses its subclass", Child::new);
    show("wrong arguments", () -> Checked.class.getMethod("m", int.class).invoke(null, "text"));
  }
}
