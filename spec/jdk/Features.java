// The features of class files that Debian's jars lack, for reflection_spec.lua and as seeds of the fuzzer.
package features;
import java.lang.annotation.*;
@Retention(RetentionPolicy.RUNTIME) @Inherited @interface Tag {
  byte b() default -1; char c() default '\uffff'; short s() default -2; int i() default 3; long j() default 1L << 40;
  float f() default 0.1f; double d() default Double.NaN; boolean z() default true;
  String text() default "nul\0, \u00e9, \ud83d\ude00 and a lone \ud83d";
  Class<?>[] types() default {void.class, int[][].class, Features.Inner.class};
  Level level() default Level.HIGH; Retention nested() default @Retention(RetentionPolicy.CLASS);
}
enum Level { LOW(0) { int get() { return 1; } }, HIGH(1); Level(@Tag int rank) {} int get() { return 0; } }
sealed interface Shape permits Circle, Open {}
record Circle(@Tag(i = 7) double radius, String... names) implements Shape {}
non-sealed class Open extends Features implements Shape {}
@Tag(text = "", types = {}) public class Features implements Comparable<Features> {
  static final String EMOJI = "\ud83d\ude00\0"; static final char LAST = '\uffff'; static final float THIRD = 1f / 3;
  static final byte LOW = -128; static final boolean YES = true; static int computed = 1; final int instance = 4;
  public int compareTo(@Tag(level = Level.LOW) Features other) { return new Object() { int get() { return 0; } }.get(); }
  protected class Inner { Inner(int first, @Tag String second) {} }
  private static interface Hidden { private void helper() {} static void create() {} }
}
