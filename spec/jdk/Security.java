// What spec/reflect/security_spec.lua expects. Run: java -Djava.security.manager=allow spec/jdk/Security.java
import java.lang.reflect.Method;
import java.net.*;
import java.security.Permission;
import java.util.*;

@SuppressWarnings("removal")
public class Security {
  static final Set<String> asked = new LinkedHashSet<>();

  public static class Near { public static int x; public static void m() {} }

  interface Step { void run() throws Throwable; }

  static void show(String label, Step step) {
    asked.clear();
    String outcome = "";
    try {
      step.run();
    } catch (Throwable error) {
      outcome = error.getClass().getSimpleName();
    }
    System.out.printf("%s: %s %s%n", label, asked, outcome);
  }

  public static void main(String[] arguments) throws Exception {
    Class<?> far = java.sql.Date.class; // of the platform loader, an ancestor of this class's
    URLClassLoader child = new URLClassLoader(new URL[0], Security.class.getClassLoader());
    Class<?> below = java.lang.reflect.Proxy.getProxyClass(child, Runnable.class);
    Method m = Near.class.getMethod("m");
    show("warming up", () -> far.getMethods());
    System.setSecurityManager(new SecurityManager() {
      @Override public void checkPermission(Permission permission) { asked.add(permission.getName()); }
      @Override public void checkPackageAccess(String name) {}
    });
    show("public lookup, another loader", () -> far.getMethod("toString"));
    show("declared lookup, same loader", () -> Near.class.getDeclaredMethod("m"));
    show("declared lookup, another loader", () -> far.getDeclaredMethod("toString"));
    show("again, from the cache", () -> far.getDeclaredMethod("toString"));
    show("declared lookup, a child loader", () -> below.getDeclaredConstructors());
    show("declared lookup that misses", () -> far.getDeclaredField("absent"));
    show("setAccessible(true)", () -> m.setAccessible(true));
    show("setAccessible(false)", () -> m.setAccessible(false));
    show("invoke", () -> m.invoke(null));
    show("new loader", () -> new ClassLoader() {});
    show("own loader", () -> Near.class.getClassLoader());
    show("a descendant loader", () -> below.getClassLoader());
    show("an ancestor loader", () -> far.getClassLoader());
    show("the boot loader", () -> String.class.getClassLoader());
    show("a parent that is the caller's loader", () -> child.getParent());
    show("a parent above the caller's loader", () -> Near.class.getClassLoader().getParent());
    show("close", child::close);
  }
}
