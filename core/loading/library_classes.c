#include "loading/library_classes.h"

#include <stdio.h>

static constexpr size_t MAX_LIBRARY_MEMBERS = 12;

/* The header is `prefix`, the name and `suffix`. */
typedef struct LibraryClass {
  const char *name, *prefix, *suffix;
  const char *members[MAX_LIBRARY_MEMBERS];
} LibraryClass;

static const LibraryClass library_classes[] = {
    {"java.lang.Class", "public final class", "", {"private Class()"}},
    {"java.lang.Enum",
     "public abstract class",
     "implements java.io.Serializable",
     {"private final String name", "private final int ordinal", "public final String name()",
      "public final int ordinal()", "public String toString()", "public final int compareTo(Enum)"}},
    {"java.lang.Record", "public abstract class", "", {}},
    {"java.lang.Deprecated",
     "public @interface",
     "",
     {"String since() default \"\"", "boolean forRemoval() default false"}},
    {"java.lang.FunctionalInterface", "public @interface", "", {}},
    {"java.lang.annotation.Annotation", "public interface", "", {}},
    {"java.lang.annotation.Documented", "public @interface", "", {}},
    {"java.lang.annotation.Inherited", "public @interface", "", {}},
    {"java.lang.annotation.Retention", "public @interface", "", {"RetentionPolicy value()"}},
    {"java.lang.annotation.RetentionPolicy", "public enum", "", {"SOURCE", "CLASS", "RUNTIME"}},
    {"java.lang.annotation.Target", "public @interface", "", {"ElementType[] value()"}},
    {"java.lang.annotation.ElementType",
     "public enum",
     "",
     {"TYPE", "FIELD", "METHOD", "PARAMETER", "CONSTRUCTOR", "LOCAL_VARIABLE", "ANNOTATION_TYPE", "PACKAGE",
      "TYPE_PARAMETER", "TYPE_USE", "MODULE", "RECORD_COMPONENT"}},
    {"java.lang.reflect.Proxy", "public abstract class", "implements java.io.Serializable", {}},
};

[[gnu::noinline]] static Status define_library_class(ClassLoaderGraph *loader_graph, const LibraryClass *source,
                                                     Class **klass) {
  char header[128];
  snprintf(header, sizeof header, "%s %s %s", source->prefix, source->name, source->suffix);
  MemberSpec specs[MAX_LIBRARY_MEMBERS];
  size_t count = 0;
  for (; count < MAX_LIBRARY_MEMBERS && source->members[count]; count++)
    specs[count] = (MemberSpec){.declaration = string_view_of(source->members[count])};
  Loader *boot = loader_graph->boot;
  return loader_define(loader_graph, boot, string_view_of(header), specs, count, boot, klass);
}

Status library_class_define(ClassLoaderGraph *loader_graph, StringView name, Class **klass) {
  for (size_t i = 0; is_platform_name(name) && i < sizeof library_classes / sizeof *library_classes; i++)
    if (string_view_equals(name, string_view_of(library_classes[i].name)))
      return define_library_class(loader_graph, &library_classes[i], klass);
  return ALBEDO_OK;
}
