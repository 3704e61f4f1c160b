#include "reflect/proxy.h"

#include "base/size.h"
#include "loading/loader_graph.h"
#include "model/generated.h"
#include "model/nest.h"
#include "model/types.h"
#include "reflect/search.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct ProxiedMethod {
  Method *method;
  size_t precedence; /* the lowest wins among methods with one descriptor */
} ProxiedMethod;

typedef struct ProxyBuilder {
  Universe *universe;
  const ProxyRequest *request;
  VECTOR(ProxiedMethod) methods;
  AttributeWriter writer;
  char name[MAX_NAME_BYTES + sizeof "$Proxy4294967295"];
} ProxyBuilder;

static Status check_visible(const ProxyBuilder *builder, const Class *type) {
  Loader *loader = builder->request->loader;
  type = class_get_base_element(type);
  if (type->kind == CLASS_PRIMITIVE) return ALBEDO_OK;
  Class *found;
  TRY(loader_try_load(builder->universe, loader, symbol_get_text(type->name), &found));
  if (found == type) return ALBEDO_OK;
  return SET_ERROR(builder->universe, ALBEDO_ILLEGAL_ARGUMENT, "%s of loader '%s' is not visible from loader '%s'",
                   type->name->text, format_loader_name(type->loader).text, format_loader_name(loader).text);
}

static const char *check_interface(const ProxyRequest *request, size_t index, const Class *non_public) {
  const Class *interface = request->interfaces[index];
  if (interface->kind != CLASS_INTERFACE) return "is not an interface";
  if (interface->hidden) return "is hidden";
  if (class_is_sealed(interface)) return "is sealed";
  for (size_t i = 0; i < index; i++)
    if (request->interfaces[i] == interface) return "is repeated";
  if (interface->modifiers & MOD_PUBLIC) return nullptr;
  if (interface->loader != request->loader) return "is not public, and has another loader";
  return non_public && !classes_share_package(interface, non_public)
             ? "is not public, and is in another package than an earlier such interface"
             : nullptr;
}

/* The class goes in the package of the interfaces that are not public, if there are any. */
static Status check_interfaces(const ProxyBuilder *builder, StringView *package) {
  const ProxyRequest *request = builder->request;
  const Class *non_public = nullptr;
  if (request->interface_count > MAX_INTERFACES)
    return SET_ERROR(builder->universe, ALBEDO_ILLEGAL_ARGUMENT, "a proxy has at most %d interfaces", MAX_INTERFACES);
  for (size_t i = 0; i < request->interface_count; i++) {
    const Class *interface = request->interfaces[i];
    const char *violation = check_interface(request, i, non_public);
    if (violation)
      return SET_ERROR(builder->universe, ALBEDO_ILLEGAL_ARGUMENT, "a proxy cannot implement %s, which %s",
                       interface->name->text, violation);
    TRY(check_visible(builder, interface));
    if (!(interface->modifiers & MOD_PUBLIC)) non_public = interface;
  }
  *package = non_public ? symbol_get_package(non_public->name) : string_view_of("jdk.proxy.");
  return ALBEDO_OK;
}

static bool is_requested_class(const ProxyRequest *request, const Class *klass) {
  bool is_same =
      klass->is_proxy && klass->loader == request->loader && klass->direct_interface_count == request->interface_count;
  for (size_t i = 0; is_same && i < request->interface_count; i++)
    is_same = klass->supertypes[i].supertype == request->interfaces[i];
  return is_same;
}

/* The name is a hash of the interfaces' names, so the loader's dictionary is the only cache, and nothing else needs to
   forget the class when it unloads. Returns nullptr if `builder->name` is free. */
static Class *find_class_by_name(ProxyBuilder *builder, StringView package) {
  const ProxyRequest *request = builder->request;
  uint64_t hash = 0;
  for (size_t i = 0; i < request->interface_count; i++) hash = hash_mix(hash, request->interfaces[i]->name->hash);
  for (unsigned number = hash % 1'000'000;; number++) {
    snprintf(builder->name, sizeof builder->name, "%.*s$Proxy%u", (int)package.length, package.bytes, number);
    Class *klass = dictionary_find(get_loader_graph(builder->universe), request->loader,
                                   symbol_find(builder->universe, string_view_of(builder->name)));
    if (!klass || is_requested_class(request, klass)) return klass;
  }
}

/* Of Object's methods, only equals, hashCode and toString are public and not final. */
static Status add_methods(ProxyBuilder *builder, ReflectionCache *reflection_cache, Class *type) {
  MemberList list = {};
  Status status = search_list(reflection_cache, type, MEMBER_METHOD, false, &list);
  for (size_t i = 0; !status && i < list.count; i++) {
    if (list.items[i]->modifiers & (MOD_STATIC | MOD_FINAL)) continue;
    ProxiedMethod proxied = {(Method *)list.items[i], builder->methods.count};
    if (!VECTOR_APPEND(nullptr, builder->methods, proxied)) status = SET_NO_MEMORY_ERROR(&builder->universe->error);
  }
  member_list_free(builder->universe, &list);
  return status;
}

static int compare_parameters(const Method *a, const Method *b) {
  int order = a->member.name == b->member.name ? compare_words(a->parameter_count, b->parameter_count)
                                               : strcmp(a->member.name->text, b->member.name->text);
  for (unsigned i = 0; !order && i < a->parameter_count; i++) {
    const TypeReference *first = &a->parameters[i], *second = &b->parameters[i];
    order = strcmp(first->resolved->name->text, second->resolved->name->text);
    if (!order) order = compare_words(first->by_reference, second->by_reference);
  }
  return order;
}

static int compare_descriptors(const Method *a, const Method *b) {
  int order = compare_parameters(a, b);
  return order ? order : strcmp(a->member.type.resolved->name->text, b->member.type.resolved->name->text);
}

static int compare_proxied_methods(const void *a, const void *b) {
  const ProxiedMethod *first = a, *second = b;
  int order = compare_descriptors(first->method, second->method);
  return order ? order : compare_words(first->precedence, second->precedence);
}

/* One result type must serve all the methods with the same parameters, which start at `*index`. Advances past them. */
static Status check_result_types(const ProxyBuilder *builder, size_t *index) {
  const ProxiedMethod *methods = builder->methods.items;
  size_t first = *index;
  const Member *narrowest = &methods[first].method->member;
  for (; *index < builder->methods.count && !compare_parameters(methods[first].method, methods[*index].method);
       ++*index) {
    const Member *member = &methods[*index].method->member;
    if (class_is_subtype(member->type.resolved, narrowest->type.resolved)) narrowest = member;
  }
  for (size_t i = first; i < *index; i++)
    if (!class_is_subtype(narrowest->type.resolved, methods[i].method->member.type.resolved))
      return SET_ERROR(builder->universe, ALBEDO_ILLEGAL_ARGUMENT, "%s and %s have incompatible result types",
                       format_member_name(narrowest).text, format_member_name(&methods[i].method->member).text);
  return ALBEDO_OK;
}

static Status list_methods(ProxyBuilder *builder, ReflectionCache *reflection_cache) {
  TRY(add_methods(builder, reflection_cache, builder->universe->object));
  for (size_t i = 0; i < builder->request->interface_count; i++)
    TRY(add_methods(builder, reflection_cache, builder->request->interfaces[i]));
  ProxiedMethod *methods = builder->methods.items;
  ASSERT(methods);
  qsort(methods, builder->methods.count, sizeof *methods, compare_proxied_methods);
  size_t kept_count = 0;
  for (size_t i = 0; i < builder->methods.count; i++) {
    Method *method = methods[i].method;
    for (unsigned k = 0; k <= method->parameter_count; k++)
      TRY(check_visible(builder, get_signature_type(method, k)->resolved));
    if (!kept_count || compare_descriptors(methods[kept_count - 1].method, method)) methods[kept_count++] = methods[i];
  }
  builder->methods.count = kept_count;
  for (size_t i = 0; i < kept_count;) TRY(check_result_types(builder, &i));
  return ALBEDO_OK;
}

static Status read_member(void *context, size_t index, MemberSyntax *syntax) {
  ProxyBuilder *builder = context;
  const ProxyRequest *request = builder->request;
  if (index < request->field_count)
    return declaration_parse_member(string_view_of(request->fields[index]), &builder->universe->error, syntax);
  const Method *method = builder->methods.items[index - request->field_count].method;
  return describe_forwarding_method(method, method, MOD_PUBLIC | MOD_FINAL, &builder->writer, syntax);
}

static Status define_class(ProxyBuilder *builder, Class **klass) {
  const ProxyRequest *request = builder->request;
  if (strlen(builder->name) > MAX_NAME_BYTES)
    return SET_ERROR(builder->universe, ALBEDO_ILLEGAL_ARGUMENT, "a proxy class's name has at most %d bytes",
                     MAX_NAME_BYTES);
  ClassDefinition definition = {.header = {.kind = HEADER_CLASS,
                                           .modifiers = MOD_PUBLIC | MOD_FINAL,
                                           .name = string_view_of(builder->name),
                                           .superclass = string_view_of("java.lang.reflect.Proxy"),
                                           .interface_count = (unsigned)request->interface_count},
                                .member_count = request->field_count + builder->methods.count,
                                .read_member = read_member,
                                .reader_context = builder};
  for (size_t i = 0; i < request->interface_count; i++) {
    definition.header.interfaces[i] = symbol_get_text(request->interfaces[i]->name);
    if (!(request->interfaces[i]->modifiers & MOD_PUBLIC)) definition.header.modifiers = MOD_FINAL;
  }
  TRY(loader_define_parsed(get_loader_graph(builder->universe), request->loader, &definition, request->loader, klass));
  (*klass)->is_proxy = true;
  for (size_t i = request->field_count; i < definition.member_count; i++)
    method_set_generated_body((Method *)(*klass)->members.items[i], GENERATED_PROXY);
  return ALBEDO_OK;
}

Status proxy_get_class(ReflectionCache *reflection_cache, const ProxyRequest *request, Class **klass) {
  ProxyBuilder builder = {.universe = reflection_cache->universe, .request = request};
  StringView package;
  TRY(check_interfaces(&builder, &package));
  if ((*klass = find_class_by_name(&builder, package))) return ALBEDO_OK;
  Status status = list_methods(&builder, reflection_cache);
  /* A finder may have created the class meanwhile. */
  if (!status && !(*klass = find_class_by_name(&builder, package))) status = define_class(&builder, klass);
  VECTOR_FREE(nullptr, builder.methods);
  attributes_free(&builder.writer);
  return status;
}
