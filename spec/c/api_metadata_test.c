/* albedo.h: annotations, enums, records, nests and proxies, in both tiers and under stress. */
#include "api_support.h"

static albedo_class *define_class(const char *header, const albedo_member *members, size_t count) {
  albedo_class *klass;
  CHECK_OK(albedo_define(vm, albedo_app_loader(vm), header, members, count, &klass));
  return klass;
}

#define DEFINE(header, ...)                                                                                            \
  define_class(header, (albedo_member[]){__VA_ARGS__}, COUNT(((albedo_member[]){__VA_ARGS__})))
#define MEMBER(text) {.declaration = (text)}

/* `parameter_type` is nullptr for a method without parameters. */
static albedo_method_ref get_method(albedo_class *klass, const char *name, const char *parameter_type) {
  albedo_class *type = parameter_type ? get_type(parameter_type) : nullptr;
  albedo_method_ref method;
  CHECK_OK(albedo_get_method(vm, klass, ALBEDO_PUBLIC, name, &type, type != nullptr, &method));
  return method;
}

/* `receiver` and `argument` are roots, and the second may be nullptr. */
static albedo_value call_method(albedo_object **receiver, const char *name, albedo_object **argument) {
  albedo_method_ref method = get_method(albedo_class_of(vm, *receiver), name, argument ? "Object" : nullptr);
  albedo_value value = albedo_reference(argument ? *argument : nullptr), result;
  CHECK_OK(albedo_invoke(vm, &method, *receiver, &value, argument != nullptr, &result));
  return result;
}

static void test_annotations() {
  DEFINE("@Inherited @interface Column", MEMBER("String name()"), MEMBER("int[] widths() default { 8, 9 }"));
  albedo_class *base =
      DEFINE("@Column(name = \"base\") public class Base", MEMBER("@Column(name = \"id\") public long id"),
             MEMBER("@Deprecated public void set(@Column(name = \"p\") int... values)"));
  albedo_class *derived = define_class("class Base$Derived extends Base", nullptr, 0), *host;
  albedo_element list;
  CHECK_OK(albedo_get_class_annotations(vm, derived, ALBEDO_DECLARED, &list));
  CHECK_EQUAL(list.count, 0);
  CHECK_OK(albedo_get_class_annotations(vm, derived, ALBEDO_PUBLIC, &list));
  const albedo_element *column = albedo_find_element(&list, "Column");
  CHECK_TEXT_EQUAL(albedo_find_element(column, "name")->value.as.text, "base");
  CHECK_EQUAL(albedo_find_element(column, "widths")->elements[1].value.as.integer, 9);
  CHECK(!albedo_find_element(albedo_find_element(&list, "Absent"), "name"));
  albedo_free_annotations(&list);

  albedo_field_ref id;
  CHECK_OK(albedo_get_field(vm, base, ALBEDO_PUBLIC, "id", &id));
  CHECK_OK(albedo_get_field_annotations(vm, id.field, &list));
  CHECK_TEXT_EQUAL(list.elements[0].elements[0].value.as.text, "id");
  albedo_free_annotations(&list);
  const albedo_method *set = get_method(base, "set", "int[]").method;
  CHECK_OK(albedo_get_method_annotations(vm, set, &list));
  CHECK(albedo_find_element(&list, "java.lang.Deprecated"));
  albedo_free_annotations(&list);
  CHECK_OK(albedo_get_parameter_annotations(vm, set, 0, &list));
  CHECK_EQUAL(list.count, 1);
  albedo_free_annotations(&list);
  CHECK_ERROR(albedo_get_parameter_annotations(vm, set, 1, &list), ALBEDO_ILLEGAL_ARGUMENT, "index 1");

  CHECK_TEXT_EQUAL(albedo_get_parameter_name(set, 0), "values");
  CHECK_EQUAL(albedo_get_method_flags(set), 0x81);
  CHECK_EQUAL(albedo_get_field_flags(id.field), 1);
  CHECK_OK(albedo_get_nest_host(vm, derived, &host));
  CHECK(host == base && albedo_get_component_type(get_type("Base[]")) == base);
  CHECK_TEXT_EQUAL(albedo_get_permitted_subclass_name(define_class("sealed class S permits T", nullptr, 0), 0), "T");
}

static int constructed_cents;
static void construct_coin(void *, int cents) { constructed_cents += cents; }

static void test_enums() {
  constructed_cents = 0;
  albedo_class *coin = DEFINE("public enum Coin", MEMBER("PENNY(1)"), MEMBER("DIME(10)"),
                              {"Coin(Coin this, int)", (albedo_function)construct_coin, nullptr});
  albedo_object **constants = albedo_push(vm, nullptr);
  CHECK_OK(albedo_get_enum_constants(vm, coin, constants));
  CHECK_EQUAL(constructed_cents, 11);
  CHECK_EQUAL(albedo_get_class_flags(coin), 0x4011);
  albedo_object **dime = albedo_push(vm, ((albedo_object **)albedo_elements(*constants))[1]);
  CHECK_TEXT_EQUAL(call_method(dime, "toString", nullptr).as.text, "DIME");
  CHECK_EQUAL(call_method(dime, "ordinal", nullptr).as.integer, 1);
  CHECK_EQUAL(albedo_length(call_method(dime, "values", nullptr).as.object), 2);
  albedo_method_ref value_of = get_method(coin, "valueOf", "String"), compare = get_method(coin, "compareTo", "Enum");
  albedo_value argument = albedo_text("PENNY"), result;
  CHECK_OK(albedo_invoke(vm, &value_of, nullptr, &argument, 1, &result));
  argument = result;
  CHECK_OK(albedo_invoke(vm, &compare, *dime, &argument, 1, &result));
  CHECK_EQUAL(result.as.integer, 1);
  argument = albedo_text("EURO");
  CHECK_ERROR(albedo_invoke(vm, &value_of, nullptr, &argument, 1, &result), ALBEDO_ILLEGAL_ARGUMENT,
              "no constant EURO");
}

static albedo_object **push_entry(albedo_class *entry, const char *key) {
  albedo_class *types[] = {get_type("String"), get_type("Object"), get_type("int")};
  albedo_method_ref constructor;
  CHECK_OK(albedo_get_method(vm, entry, ALBEDO_PUBLIC, "<init>", types, COUNT(types), &constructor));
  albedo_value arguments[] = {albedo_text(key), albedo_real(0.5), albedo_integer(-2)};
  albedo_object **instance = albedo_push(vm, nullptr);
  CHECK_OK(albedo_new_instance(vm, &constructor, arguments, COUNT(arguments), instance));
  return instance;
}

static void test_records() {
  albedo_class *entry = define_class("public record a.Entry(String key, Object value, int rank)", nullptr, 0);
  albedo_object **first = push_entry(entry, "k"), **same = push_entry(entry, "k"), **other = push_entry(entry, nullptr);
  CHECK_TEXT_EQUAL(albedo_get_record_component_name(entry, 2), "rank");
  CHECK(!albedo_get_record_component_name(entry, 3));
  CHECK_TEXT_EQUAL(call_method(first, "key", nullptr).as.text, "k");
  CHECK_TEXT_EQUAL(call_method(other, "toString", nullptr).as.text, "Entry[key=null, value=0.5, rank=-2]");
  CHECK_EQUAL(call_method(first, "hashCode", nullptr).as.integer, (int32_t)((31U * 'k' + 0x3fe00000) * 31 - 2));
  CHECK_EQUAL(call_method(first, "equals", same).kind, ALBEDO_TRUE);
  CHECK_EQUAL(call_method(first, "equals", other).kind, ALBEDO_FALSE);
  CHECK_EQUAL(call_method(other, "equals", first).kind, ALBEDO_FALSE);
}

static albedo_status add_offset(albedo_runtime *runtime, albedo_object *, albedo_method *, const char *method_name,
                                albedo_value *arguments, size_t count, albedo_value *result, void *offset) {
  *result = count ? albedo_integer(arguments[0].as.integer + *(int *)offset) : albedo_text(method_name);
  return albedo_collect(runtime, nullptr);
}

static void test_proxies() {
  albedo_class *shifter = DEFINE("public interface Shifter", MEMBER("double shift(int)"));
  albedo_loader *loader;
  CHECK_OK(albedo_new_loader(vm, nullptr, &loader));
  albedo_object **proxy = albedo_push(vm, nullptr);
  int offset = 10;
  CHECK_OK(albedo_create_proxy(vm, loader, &shifter, 1, add_offset, &offset, proxy));
  albedo_method_ref shift = get_method(shifter, "shift", "int"),
                    hash = get_method(get_type("Object"), "hashCode", nullptr);
  albedo_value result;
  for (int i = 0; i < 20; i++) {
    CHECK_OK(albedo_invoke(vm, &shift, *proxy, &(albedo_value){.kind = ALBEDO_INTEGER, .as.integer = i}, 1, &result));
    CHECK(result.kind == ALBEDO_REAL && result.as.real == i + 10);
  }
  CHECK_TEXT_EQUAL(call_method(proxy, "toString", nullptr).as.text, "toString");
  CHECK_ERROR(albedo_invoke(vm, &hash, *proxy, nullptr, 0, &result), ALBEDO_ILLEGAL_ARGUMENT, "the result of");
  albedo_weak *weak_loader;
  CHECK_OK(albedo_new_weak(vm, albedo_loader_object(loader), &weak_loader));
  *proxy = nullptr;
  CHECK_OK(albedo_collect(vm, nullptr));
  CHECK(!albedo_get_referent(vm, weak_loader));
}

static int32_t get_seven(void *, const char *) { return 7; }

static void test_bridges() {
  albedo_class *sink = DEFINE("public interface Sink<T>", MEMBER("int put(T)"));
  albedo_class *text_sink =
      DEFINE("public class TextSink implements Sink<String>",
             {.declaration = "public int put(TextSink this, String)", .function = (albedo_function)get_seven});
  albedo_method_ref put = get_method(sink, "put", "Object");
  albedo_object *instance;
  albedo_value result;
  CHECK_OK(albedo_allocate(vm, text_sink, &instance));
  CHECK_OK(albedo_invoke(vm, &put, instance, (albedo_value[]){albedo_text("text")}, 1, &result));
  CHECK_EQUAL(result.as.integer, 7);
  CHECK_OK(albedo_allocate(vm, text_sink, &instance));
  CHECK_ERROR(albedo_invoke(vm, &put, instance, (albedo_value[]){albedo_integer(1)}, 1, &result),
              ALBEDO_ILLEGAL_ARGUMENT, "java.lang.String");
}

static void run_tests() {
  test_bridges();
  test_annotations();
  test_enums();
  test_records();
  test_proxies();
}

int main() { run_in_each_mode(run_tests); }
