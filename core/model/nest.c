#include "model/nest.h"

#include "model/types.h"

StringView get_top_level_name(StringView name) {
  size_t start = get_package_of(name).length;
  const char *dollar = memchr(name.bytes + start, '$', name.length - start);
  /* Generators name top-level classes "$Proxy0" and "Service$$Enhancer". */
  bool is_nested = dollar && dollar > name.bytes + start && dollar + 1 < name.bytes + name.length && dollar[1] != '$';
  return is_nested ? (StringView){name.bytes, (size_t)(dollar - name.bytes)} : name;
}

static StringView get_claimed_host_name(const Class *klass) {
  StringView name = symbol_get_text(klass->name);
  if (klass->hidden || klass->element) return name;
  if (!klass->from_class_file) return get_top_level_name(name);
  FOR_EACH_ELEMENT(host, attributes_find(klass->attributes, ATTRIBUTE_NEST_HOST)) name = host.text;
  return name;
}

/* A declaration may name a class of its own package by its simple name. */
static bool lists_class(const Class *klass, AttributeTag tag, StringView name) {
  StringView package = symbol_get_package(klass->name), simple_name = name;
  if (!klass->from_class_file && string_view_equals(get_package_of(name), package))
    simple_name = (StringView){name.bytes + package.length, name.length - package.length};
  FOR_EACH_ELEMENT(listed, attributes_find(klass->attributes, tag)) {
    if (string_view_equals(listed.text, name) || string_view_equals(listed.text, simple_name)) return true;
  }
  return false;
}

static bool accepts_member(const Class *host, const Class *member) {
  if (host->from_class_file != member->from_class_file || !classes_share_package(host, member)) return false;
  return string_view_equals(get_claimed_host_name(member), symbol_get_text(host->name)) &&
         (!host->from_class_file || lists_class(host, ATTRIBUTE_NEST_MEMBERS, symbol_get_text(member->name)));
}

Status class_get_nest_host(Class *klass, Class **host) {
  if ((*host = klass->nest_host)) return ALBEDO_OK;
  StringView name = get_claimed_host_name(klass);
  if (!string_view_equals(name, symbol_get_text(klass->name))) TRY(type_find_ignoring_linkage(klass, name, host));
  if (!*host || !accepts_member(*host, klass)) *host = klass;
  if (klass->from_class_file) klass->nest_host = *host; /* a declared host may yet be defined */
  return ALBEDO_OK;
}

Status class_link_nest(Class *klass) {
  return klass->from_class_file ? class_get_nest_host(klass, &(Class *){}) : ALBEDO_OK;
}

bool class_has_nestmate(const Class *caller, const Class *other) {
  if (caller == other) return true;
  if (caller->loader_data != other->loader_data || caller->from_class_file != other->from_class_file) return false;
  if (!caller->from_class_file) return string_view_equals(get_claimed_host_name(caller), get_claimed_host_name(other));
  const Class *host = caller->nest_host ? caller->nest_host : caller;
  if (other->nest_host) return other->nest_host == host;
  return other == host || accepts_member(host, other);
}

Status classes_are_nestmates(Class *a, Class *b, bool *are_nestmates) {
  TRY(class_link_nest(a));
  *are_nestmates = class_has_nestmate(a, b);
  return ALBEDO_OK;
}

static Status append_class(ClassList *list, Class *klass) {
  return VECTOR_APPEND(nullptr, *list, klass) ? ALBEDO_OK : SET_NO_MEMORY_ERROR(&klass->universe->error);
}

static Status list_named_classes(Class *klass, AttributeTag tag, ClassList *list) {
  FOR_EACH_ELEMENT(name, attributes_find(klass->attributes, tag)) {
    Class *listed;
    TRY(type_find_ignoring_linkage(klass, name.text, &listed));
    if (!listed) continue;
    if (tag == ATTRIBUTE_NEST_MEMBERS ? listed != klass && accepts_member(klass, listed)
                                      : class_is_subtype(listed, klass))
      TRY(append_class(list, listed));
  }
  return ALBEDO_OK;
}

Status class_list_nest_members(Class *klass, ClassList *list) {
  Class *host;
  TRY(class_get_nest_host(klass, &host));
  TRY(append_class(list, host));
  if (host->from_class_file || host->element) return list_named_classes(host, ATTRIBUTE_NEST_MEMBERS, list);
  size_t first = list->count;
  for (Class *member = host->loader_data->classes; member; member = member->next)
    if (member != host && accepts_member(host, member)) TRY(append_class(list, member));
  for (size_t last = list->count - 1; first < last; first++, last--) { /* into the order of definition */
    Class *newer = list->items[first];
    list->items[first] = list->items[last];
    list->items[last] = newer;
  }
  return ALBEDO_OK;
}

Status class_list_permitted_subclasses(Class *klass, ClassList *list) {
  return list_named_classes(klass, ATTRIBUTE_PERMITTED_SUBCLASSES, list);
}

const char *class_check_permitted(const Class *super, const Loader *loader, const HeaderSyntax *header) {
  if (!lists_class(super, ATTRIBUTE_PERMITTED_SUBCLASSES, header->name)) return "is sealed and does not permit it";
  if (super->loader != loader) return "is sealed and has another loader";
  bool is_visible = (header->modifiers & (MOD_PUBLIC | MOD_PROTECTED)) ||
                    string_view_equals(symbol_get_package(super->name), get_package_of(header->name));
  return is_visible ? nullptr : "is sealed and permits only public classes of other packages";
}
