/* albedo.h's class files: classpaths, the option jdk and the linkage check. It reads Debian's JDK and Commons Lang. */
#include "api_support.h"

static const char JDK_HOME[] = "/usr/lib/jvm/default-java", JAR[] = "/usr/share/java/commons-lang3.jar";

/* public class A { public static void run() { absent(); } }, where A.absent does not exist. */
static const char CLASS_FILE[] = "\xca\xfe\xba\xbe\0\0\0\x34\0\x0b"
                                 "\1\0\1A\7\0\1\1\0\x10java/lang/Object\7\0\3"
                                 "\1\0\3run\1\0\3()V\1\0\4Code\1\0\6absent\x0c\0\x08\0\6\x0a\0\2\0\x09"
                                 "\0\x21\0\2\0\4\0\0\0\0"
                                 "\0\1\0\x09\0\5\0\6\0\1\0\7\0\0\0\x10\0\0\0\0\0\0\0\4\xb8\0\x0a\xb1\0\0\0\0"
                                 "\0\0";

static albedo_loader *push_loader(const char *classpath) {
  albedo_loader *loader;
  CHECK_OK(albedo_new_loader(vm, &(albedo_loader_options){.classpath = classpath}, &loader));
  albedo_push(vm, albedo_loader_object(loader));
  return loader;
}

static void test_defined_class_file() {
  albedo_loader *loader = push_loader(nullptr);
  albedo_class *klass;
  CHECK_ERROR(albedo_define_class_file(vm, loader, CLASS_FILE, 40, &klass), ALBEDO_CLASS_FORMAT, "truncated");
  CHECK_OK(albedo_define_class_file(vm, loader, CLASS_FILE, sizeof CLASS_FILE - 1, &klass));
  CHECK(!albedo_code_source(klass));
  albedo_linkage_report *report;
  CHECK_OK(albedo_check_linkage(vm, loader, nullptr, nullptr, &report));
  albedo_pop(vm, 1);
  CHECK_OK(albedo_collect(vm, nullptr)); /* the report outlives the loader */
  CHECK_EQUAL(report->error_count, 1);
  CHECK_EQUAL(report->errors[0].kind, ALBEDO_NO_SUCH_METHOD_DIRECT);
  CHECK_TEXT_EQUAL(report->errors[0].referrer_method, "run");
  CHECK_TEXT_EQUAL(report->errors[0].target_member, "A#absent():void");
  albedo_free_linkage_report(report);
}

static albedo_status count_progress(void *data, size_t done_count, size_t total_count) {
  CHECK_EQUAL(done_count, (*(size_t *)data)++);
  CHECK(done_count <= total_count);
  return ALBEDO_OK;
}

static albedo_status cancel_check(void *, size_t done_count, size_t) {
  return done_count ? ALBEDO_CALLBACK : ALBEDO_OK;
}

static void test_real_jar() {
  albedo_loader *loader = push_loader(JAR);
  albedo_class *klass;
  CHECK_OK(albedo_load(vm, loader, "org.apache.commons.lang3.BitField", &klass));
  CHECK_TEXT_EQUAL(albedo_code_source(klass), JAR);
  CHECK_TEXT_EQUAL(albedo_code_source(get_type("java.util.List")), "jrt:/java.base");
  albedo_linkage_report *report;
  CHECK_STATUS(albedo_check_linkage(vm, loader, cancel_check, nullptr, &report), ALBEDO_CALLBACK);
  size_t call_count = 0;
  CHECK_OK(albedo_check_linkage(vm, loader, count_progress, &call_count, &report));
  CHECK(report->class_count > 300 && call_count == report->class_count + 1);
  CHECK_EQUAL(report->error_count, 0);
  albedo_free_linkage_report(report);
  CHECK_ERROR(albedo_new_loader(vm, &(albedo_loader_options){.classpath = "/proc/self/exe"}, &loader), ALBEDO_IO,
              "not a zip file");
}

/* The characters of a String are where the JDK's fields would be. */
static void test_string_fields() {
  albedo_class *string = get_type("String");
  albedo_field_ref field;
  albedo_object *text;
  CHECK_OK(albedo_initialize(vm, string));
  CHECK_OK(albedo_get_field(vm, string, ALBEDO_DECLARED, "value", &field));
  field.accessible = true;
  CHECK_OK(albedo_intern(vm, "text", &text));
  CHECK_ERROR(albedo_get(vm, &field, text, &(albedo_value){}), ALBEDO_UNSUPPORTED, "UTF-8");
  CHECK_ERROR(albedo_set(vm, &field, text, albedo_null()), ALBEDO_UNSUPPORTED, "UTF-8");
}

static void test_jdk_option() {
  char home[sizeof JDK_HOME];
  albedo_options options = albedo_default_options();
  options.jdk = memcpy(home, JDK_HOME, sizeof home);
  CHECK_OK(albedo_open(&options, &vm, nullptr, 0));
  *home = '\0';
  CHECK_TEXT_EQUAL(albedo_get_options(vm).jdk, JDK_HOME);
  CHECK_ERROR(albedo_set_options(vm, &options), ALBEDO_ILLEGAL_ARGUMENT, "jdk is fixed");
  test_real_jar();
  test_string_fields();
  CHECK_OK(albedo_verify(vm));
  albedo_close(vm);
}

int main() {
  run_in_each_mode(test_defined_class_file);
  test_jdk_option();
}
