#include "model/annotations.h"

#include "model/generated.h"
#include "model/limits.h"
#include "model/types.h"
#include "model/value.h"

#include <stdlib.h>

typedef struct Decoder {
  Class *context;    /* the class whose definition holds the encoding */
  const char *sites; /* the ElementType constants that admit the annotated declaration, each between spaces */
  const Class *only_type;
  bool only_inherited;
  bool is_declared;    /* of a member that a redefinition added to `context` */
  bool is_check;       /* of a class that is being defined, so a value's class is not loaded */
  bool is_value_error; /* the last failure concerns only one element */
  int depth;
  size_t element_count;
} Decoder;

/* Whether the encoding comes from a class file. */
static bool is_binary(const Decoder *decoder) { return decoder->context->from_class_file && !decoder->is_declared; }

#define SET_VALUE_ERROR(decoder, status, ...)                                                                          \
  ((decoder)->is_value_error = true, SET_ERROR((decoder)->context->universe, status, __VA_ARGS__))

static Status decode_value(Decoder *decoder, const Element *encoded, Class *type, AnnotationElement *element);

void annotations_free(AnnotationElement *element) {
  for (size_t i = 0; i < element->count; i++) annotations_free(&element->elements[i]);
  free(element->elements);
  free(element->message);
  *element = (AnnotationElement){.kind = ALBEDO_ELEMENT_ARRAY, .name = element->name};
}

static Status append_element(Decoder *decoder, AnnotationElement *parent, AnnotationElement **element) {
  Universe *universe = decoder->context->universe;
  if (++decoder->element_count > MAX_ANNOTATION_ELEMENTS)
    return SET_ERROR(universe, ALBEDO_CLASS_FORMAT, "annotations in %s expand to more than the limit of %d values",
                     decoder->context->name->text, MAX_ANNOTATION_ELEMENTS);
  if (!(parent->count & (parent->count - 1))) { /* the capacity is the next power of two */
    AnnotationElement *grown = reallocarray(parent->elements, parent->count ? 2 * parent->count : 1, sizeof *grown);
    if (!grown) return SET_NO_MEMORY_ERROR(&universe->error);
    parent->elements = grown;
  }
  *element = &parent->elements[parent->count++];
  **element = (AnnotationElement){};
  return ALBEDO_OK;
}

Value element_to_value(const Element *element) {
  if (element->tag == ELEMENT_STRING)
    return (Value){.kind = ALBEDO_TEXT, .as.text = element->text.bytes, .length = element->text.length};
  if (element->tag == ELEMENT_BOOLEAN) return (Value){.kind = element->integer ? ALBEDO_TRUE : ALBEDO_FALSE};
  return element_is_float(element) ? (Value){.kind = ALBEDO_REAL, .as.real = element->real}
                                   : (Value){.kind = ALBEDO_INTEGER, .as.integer = element->integer};
}

static bool has_name(const Class *klass, StringView name) {
  return string_view_equals(name, symbol_get_text(klass->name)) ||
         string_view_equals(name, symbol_get_simple_name(klass->name));
}

static bool find_named_value(ElementReader pairs, StringView name, Element *value) {
  bool is_found = false;
  for (Element key, candidate; element_read_next(&pairs, &key) && element_read_next(&pairs, &candidate);) {
    if (!string_view_equals(key.text, name)) continue;
    *value = candidate;
    is_found = true;
  }
  return is_found;
}

static constexpr char META_PACKAGE[] = "java.lang.annotation.";

/* Finds an annotation of java.lang.annotation on the annotation type `type`, and its `value` if it has one. */
static bool find_meta_annotation(const Class *type, const char *simple_name, Element *value) {
  FOR_EACH_ELEMENT(annotation, attributes_find(type->attributes, ATTRIBUTE_ANNOTATIONS)) {
    bool is_qualified = strncmp(annotation.text.bytes, META_PACKAGE, sizeof META_PACKAGE - 1) == 0;
    if (!is_qualified && type->from_class_file) continue;
    if (strcmp(annotation.text.bytes + (is_qualified ? sizeof META_PACKAGE - 1 : 0), simple_name) != 0) continue;
    return !value || find_named_value(annotation.children, string_view_of("value"), value);
  }
  return false;
}

static bool has_runtime_retention(const Class *type) {
  Element policy;
  if (!find_meta_annotation(type, "Retention", &policy)) return !type->from_class_file;
  return string_view_equals(policy.constant_name, string_view_of("RUNTIME"));
}

static bool names_site(const Element *target, const char *sites) {
  StringView name = target->constant_name;
  for (const char *site = sites; site[1]; site = strchr(site + 1, ' '))
    if (string_view_equals((StringView){site + 1, strcspn(site + 1, " ")}, name)) return true;
  return false;
}

static bool is_applicable(const Class *type, const char *sites) {
  Element targets;
  if (!find_meta_annotation(type, "Target", &targets) || names_site(&targets, sites)) return true;
  FOR_EACH_ELEMENT(target, targets.children) if (names_site(&target, sites)) return true;
  return false;
}

Status annotation_type_find(Class *context, StringView name, bool is_exact, Class **type) {
  *type = nullptr;
  if (name.length > MAX_NAME_BYTES) return ALBEDO_OK;
  TRY(type_find_if_loadable(context, name, is_exact, type));
  if (*type || is_exact || get_package_of(name).length) return ALBEDO_OK;
  char full_name[sizeof META_PACKAGE + MAX_NAME_BYTES];
  char *end = mempcpy(mempcpy(full_name, META_PACKAGE, sizeof META_PACKAGE - 1), name.bytes, name.length);
  return type_find_if_loadable(context, (StringView){full_name, (size_t)(end - full_name)}, true, type);
}

static const char *describe_element(const Element *encoded) {
  switch (encoded->tag) {
  case ELEMENT_STRING: return "a string";
  case ELEMENT_BOOLEAN: return "a boolean";
  case ELEMENT_CLASS: return "a class";
  case ELEMENT_ENUM: return "a name that is none of its enum constants; write a literal in place of a named constant";
  case ELEMENT_ANNOTATION: return "an annotation of another type";
  case ELEMENT_ARRAY: return "an array";
  default: return "a number that does not fit it";
  }
}

static Status set_mismatch_error(Decoder *decoder, const Element *encoded, const Class *type) {
  return SET_VALUE_ERROR(decoder, ALBEDO_INCOMPATIBLE_CHANGE, "expected %s, got %s", type->name->text,
                         describe_element(encoded));
}

/* A class file's constant has the element's exact type. A declaration's is converted. */
static Status decode_primitive(Decoder *decoder, const Element *encoded, const Class *type,
                               AnnotationElement *element) {
  static constexpr char TAGS[PRIMITIVE_COUNT] = "VZBSCIJFD";
  Value value = element_to_value(encoded);
  RawValue raw;
  bool is_compatible = is_binary(decoder)
                           ? (char)encoded->tag == TAGS[type->primitive]
                           : strchr(TAGS, encoded->tag) && (!element_is_float(encoded) || type->scalar >= SCALAR_F32);
  if (is_compatible && is_binary(decoder) && value.kind == ALBEDO_INTEGER)
    value.as.integer = raw_value_load(type->scalar, &value.as.integer).integer;
  if (!is_compatible || !value_to_scalar(type->scalar, &value, &raw)) return set_mismatch_error(decoder, encoded, type);
  element->value = value_from_raw(type->scalar, raw);
  return ALBEDO_OK;
}

static Status decode_class(Decoder *decoder, StringView name, AnnotationElement *element) {
  element->kind = ALBEDO_ELEMENT_CLASS;
  if (decoder->is_check) return ALBEDO_OK;
  unsigned dimensions = 0;
  for (; name.length > 2 && name.bytes[name.length - 1] == ']'; name.length -= 2) dimensions++;
  Class *klass = find_primitive_class(decoder->context->universe, name);
  if (!klass) TRY(type_find_if_loadable(decoder->context, name, is_binary(decoder), &klass));
  if (klass) return class_array_of(klass, dimensions, &element->type);
  return SET_VALUE_ERROR(decoder, ALBEDO_NO_CLASS_DEF, "%.*s is not known to loader '%s'", STRING_VIEW_ARGS(name),
                         format_loader_name(decoder->context->loader).text);
}

/* Source text may qualify a constant by any tail of its type's name, and writes Outer.Inner for Outer$Inner. */
static bool is_qualifier_of(const Class *type, StringView qualifier) {
  StringView name = symbol_get_text(type->name);
  if (qualifier.length > name.length) return false;
  const char *tail = name.bytes + name.length - qualifier.length;
  for (size_t i = 0; i < qualifier.length; i++)
    if (tail[i] != qualifier.bytes[i] && (tail[i] != '$' || qualifier.bytes[i] != '.')) return false;
  return !qualifier.length || tail == name.bytes || tail[-1] == '.' || tail[-1] == '$';
}

static Status decode_enum(Decoder *decoder, const Element *encoded, Class *type, AnnotationElement *element) {
  if (!class_is_enum(type) || !is_qualifier_of(type, encoded->text)) return set_mismatch_error(decoder, encoded, type);
  Field *constant = class_find_field(type, encoded->constant_name);
  if (!constant || !member_is_enum_constant(&constant->member))
    return SET_VALUE_ERROR(decoder, ALBEDO_NO_SUCH_FIELD_DIRECT, "%s has no constant %.*s", type->name->text,
                           STRING_VIEW_ARGS(encoded->constant_name));
  element->kind = ALBEDO_ELEMENT_ENUM;
  element->type = type;
  element->constant = constant;
  element->value = element_to_value(&(Element){ELEMENT_STRING, .text = encoded->constant_name});
  return ALBEDO_OK;
}

/* A declaration may omit the braces around one value. */
static Status decode_array(Decoder *decoder, const Element *encoded, Class *type, AnnotationElement *array) {
  AnnotationElement *element;
  array->kind = ALBEDO_ELEMENT_ARRAY;
  if (encoded->tag != ELEMENT_ARRAY) {
    if (is_binary(decoder)) return set_mismatch_error(decoder, encoded, type);
    TRY(append_element(decoder, array, &element));
    return decode_value(decoder, encoded, type->element, element);
  }
  FOR_EACH_ELEMENT(child, encoded->children) {
    TRY(append_element(decoder, array, &element));
    TRY(decode_value(decoder, &child, type->element, element));
  }
  return ALBEDO_OK;
}

/* Leaves `*type` nullptr if a check cannot load it yet. */
static Status resolve_element_type(const Decoder *decoder, Member *method, Class **type) {
  Class *element = nullptr;
  if (decoder->is_check && !method->type.resolved)
    TRY(type_find_if_loadable(method->owner, symbol_get_text(method->type.name), method->type.is_exact, &element));
  bool is_incomplete = element == decoder->context;
  if (!decoder->is_check || (element && !is_incomplete)) TRY(member_resolve(method));
  *type = method->type.resolved;
  return ALBEDO_OK;
}

/* `encoded` is nullptr if the annotation gives no value. */
static Status decode_given_or_default(Decoder *decoder, Member *method, const Element *encoded,
                                      AnnotationElement *element) {
  Class *type, *context = decoder->context;
  Element default_value;
  ElementReader defaults = member_find_attribute(method, ATTRIBUTE_DEFAULT_VALUE);
  if (!encoded && !element_read_next(&defaults, &default_value))
    return SET_VALUE_ERROR(decoder, ALBEDO_INCOMPATIBLE_CHANGE, "it has no value and no default");
  TRY(resolve_element_type(decoder, method, &type));
  if (!type || (!encoded && decoder->is_check)) return ALBEDO_OK;
  bool is_declared = decoder->is_declared;
  if (!encoded) {
    decoder->context = method->owner;
    decoder->is_declared = method->is_declared;
  }
  Status status = decode_value(decoder, encoded ? encoded : &default_value, type, element);
  decoder->context = context;
  decoder->is_declared = is_declared;
  return status;
}

static Status decode_element(Decoder *decoder, Member *method, const Element *encoded, AnnotationElement *element) {
  Universe *universe = decoder->context->universe;
  element->name = method->name->text;
  Status status = decode_given_or_default(decoder, method, encoded, element);
  if (!status || !decoder->is_value_error) return status;
  decoder->is_value_error = false;
  error_format(&universe->error, "in %s: element '%s' of @%s: %s", decoder->context->name->text, element->name,
               method->owner->name->text, universe->error.message);
  if (!is_binary(decoder)) return status == ALBEDO_NO_CLASS_DEF ? status : ALBEDO_CLASS_FORMAT;
  annotations_free(element);
  element->kind = ALBEDO_ELEMENT_ERROR;
  element->status = status;
  return (element->message = strdup(universe->error.message)) ? ALBEDO_OK : SET_NO_MEMORY_ERROR(&universe->error);
}

static Status check_element_names(const Decoder *decoder, ElementReader pairs, const Class *type) {
  for (Element name, value; element_read_next(&pairs, &name) && element_read_next(&pairs, &value);) {
    const char *violation = !class_find_getter(type, name.text)          ? "has no element"
                            : find_named_value(pairs, name.text, &value) ? "is given two values for"
                                                                         : nullptr;
    if (violation)
      return SET_ERROR(type->universe, ALBEDO_CLASS_FORMAT, "in %s: @%s %s '%.*s'", decoder->context->name->text,
                       type->name->text, violation, STRING_VIEW_ARGS(name.text));
  }
  return ALBEDO_OK;
}

static Status decode_annotation(Decoder *decoder, ElementReader pairs, Class *type, AnnotationElement *annotation) {
  annotation->kind = ALBEDO_ELEMENT_ANNOTATION;
  annotation->type = type;
  if (!is_binary(decoder)) TRY(check_element_names(decoder, pairs, type));
  for (uint32_t i = 0; i < type->members.count; i++) {
    Member *method = type->members.items[i];
    if (method->kind != MEMBER_METHOD || !(method->modifiers & MOD_ABSTRACT) || ((Method *)method)->parameter_count)
      continue;
    Element value;
    AnnotationElement *element;
    TRY(append_element(decoder, annotation, &element));
    bool is_given = find_named_value(pairs, symbol_get_text(method->name), &value);
    TRY(decode_element(decoder, method, is_given ? &value : nullptr, element));
  }
  return ALBEDO_OK;
}

static Status decode_by_type(Decoder *decoder, const Element *encoded, Class *type, AnnotationElement *element) {
  if (type->element) return decode_array(decoder, encoded, type, element);
  if (type->kind == CLASS_PRIMITIVE) return decode_primitive(decoder, encoded, type, element);
  if (encoded->tag == ELEMENT_ENUM) return decode_enum(decoder, encoded, type, element);
  if (encoded->tag == ELEMENT_CLASS && strcmp(type->name->text, "java.lang.Class") == 0)
    return decode_class(decoder, encoded->text, element);
  if (encoded->tag == ELEMENT_ANNOTATION && (type->modifiers & MOD_ANNOTATION) && has_name(type, encoded->text))
    return decode_annotation(decoder, encoded->children, type, element);
  if (encoded->tag != ELEMENT_STRING || type->kind != CLASS_STRING) return set_mismatch_error(decoder, encoded, type);
  element->value = element_to_value(encoded);
  return ALBEDO_OK;
}

/* Defaults add to the depth of the encoding, and may be cyclic. */
static Status decode_value(Decoder *decoder, const Element *encoded, Class *type, AnnotationElement *element) {
  if (decoder->depth > MAX_ANNOTATION_DEPTH)
    return SET_ERROR(type->universe, ALBEDO_CLASS_FORMAT, "annotations in %s nest deeper than the limit of %d",
                     decoder->context->name->text, MAX_ANNOTATION_DEPTH);
  decoder->depth++;
  Status status = decode_by_type(decoder, encoded, type, element);
  decoder->depth--;
  return status;
}

static Status set_use_error(const Decoder *decoder, const Class *type, const char *violation) {
  return SET_ERROR(type->universe, ALBEDO_CLASS_FORMAT, "in %s: @%s %s", decoder->context->name->text, type->name->text,
                   violation);
}

/* Leaves `*type` nullptr unless the annotation belongs in the list. */
static Status select_annotation(const Decoder *decoder, StringView name, Class **type) {
  Class *found = *type = nullptr, *context = decoder->context;
  if (decoder->only_type && !has_name(decoder->only_type, name)) return ALBEDO_OK;
  TRY(annotation_type_find(context, name, is_binary(decoder), &found));
  if (!found || (decoder->only_type && found != decoder->only_type) || (decoder->is_check && found == context))
    return ALBEDO_OK;
  if (!(found->modifiers & MOD_ANNOTATION))
    return is_binary(decoder) ? ALBEDO_OK : set_use_error(decoder, found, "is not an annotation type");
  /* What a record's component has goes to each of its members that the type's @Target admits. */
  if (!is_binary(decoder) && !is_applicable(found, decoder->sites))
    return decoder->is_check && !is_applicable(found, " TYPE_USE ")
               ? set_use_error(decoder, found, "has a @Target that excludes this declaration")
               : ALBEDO_OK;
  if (has_runtime_retention(found) && (!decoder->only_inherited || find_meta_annotation(found, "Inherited", nullptr)))
    *type = found;
  return ALBEDO_OK;
}

/* An annotation replaces an earlier one of its type, as a subclass's does an inherited one. */
static Status add_annotations(Decoder *decoder, ElementReader annotations, AnnotationElement *list) {
  FOR_EACH_ELEMENT(encoded, annotations) {
    Class *type;
    TRY(select_annotation(decoder, encoded.text, &type));
    if (!type) continue;
    AnnotationElement *annotation = nullptr;
    for (size_t i = 0; i < list->count; i++)
      if (list->elements[i].type == type) annotation = &list->elements[i];
    if (annotation && decoder->is_check)
      return set_use_error(decoder, type, "is repeated; put both in an annotation that holds an array");
    if (annotation) annotations_free(annotation);
    if (!annotation) TRY(append_element(decoder, list, &annotation));
    TRY(decode_annotation(decoder, encoded.children, type, annotation));
  }
  return ALBEDO_OK;
}

static Status decode_list(Decoder decoder, ElementReader annotations, AnnotationElement *list) {
  *list = (AnnotationElement){.kind = ALBEDO_ELEMENT_ARRAY};
  Status status = add_annotations(&decoder, annotations, list);
  if (status || decoder.is_check) annotations_free(list);
  return status;
}

static const char *get_class_sites(const Class *klass) {
  return klass->modifiers & MOD_ANNOTATION ? " TYPE TYPE_USE ANNOTATION_TYPE " : " TYPE TYPE_USE ";
}

static const char *get_member_sites(const Member *member) {
  return member->kind == MEMBER_FIELD ? " FIELD " : member->kind == MEMBER_METHOD ? " METHOD " : " CONSTRUCTOR ";
}

Status class_get_annotations(Class *klass, bool with_inherited, const Class *type, AnnotationElement *list) {
  Status status = ALBEDO_OK;
  *list = (AnnotationElement){.kind = ALBEDO_ELEMENT_ARRAY};
  for (uint32_t depth = with_inherited ? 0 : klass->depth; !status && depth <= klass->depth; depth++) {
    Class *owner = klass->display[depth];
    Decoder decoder = {owner, get_class_sites(owner), type, .only_inherited = owner != klass};
    status = add_annotations(&decoder, attributes_find(owner->attributes, ATTRIBUTE_ANNOTATIONS), list);
  }
  if (status) annotations_free(list);
  return status;
}

Status member_get_annotations(const Member *member, const Class *type, AnnotationElement *list) {
  return decode_list(
      (Decoder){member->owner, get_member_sites(member), .only_type = type, .is_declared = member->is_declared},
      member_find_attribute(member, ATTRIBUTE_ANNOTATIONS), list);
}

/* Zeroed past the last. */
static Element get_element_at(ElementReader reader, size_t index) {
  FOR_EACH_ELEMENT(element, reader) if (index-- == 0) return element;
  return (Element){};
}

Status parameter_get_annotations(const Method *method, size_t index, AnnotationElement *list) {
  Element array = get_element_at(member_find_attribute(&method->member, ATTRIBUTE_PARAMETER_ANNOTATIONS), index);
  return decode_list((Decoder){method->member.owner, .sites = " PARAMETER ", .is_declared = method->member.is_declared},
                     array.children, list);
}

Status record_component_get_annotations(Class *klass, size_t index, AnnotationElement *list) {
  Element array = get_element_at(attributes_find(klass->attributes, ATTRIBUTE_RECORD), 2 * index + 1);
  return decode_list((Decoder){klass, .sites = " RECORD_COMPONENT "}, array.children, list);
}

const char *method_get_parameter_name(const Method *method, size_t index) {
  StringView name = get_element_at(member_find_attribute(&method->member, ATTRIBUTE_PARAMETER_NAMES), index).text;
  return name.length ? name.bytes : nullptr;
}

const char *record_get_component_name(const Class *klass, size_t index) {
  if (!class_is_record(klass) || index > MAX_MEMBERS) return nullptr;
  return get_element_at(attributes_find(klass->attributes, ATTRIBUTE_RECORD), 2 * index).text.bytes;
}

static Status check_list(Class *owner, const char *sites, ElementReader annotations) {
  return decode_list((Decoder){owner, sites, .is_declared = true, .is_check = true}, annotations,
                     &(AnnotationElement){});
}

Status class_check_annotations(Class *klass) {
  if (!klass->attributes) return ALBEDO_OK;
  FOR_EACH_ELEMENT(part, attributes_find(klass->attributes, ATTRIBUTE_RECORD))
  TRY(check_list(klass, " RECORD_COMPONENT FIELD METHOD PARAMETER ", part.children));
  return check_list(klass, get_class_sites(klass), attributes_find(klass->attributes, ATTRIBUTE_ANNOTATIONS));
}

Status member_check_annotations(Member *member) {
  /* Annotations precede the names in the encoding. */
  const char *attributes = member_get_attributes(member);
  if (!attributes || *attributes == ATTRIBUTE_PARAMETER_NAMES) return ALBEDO_OK;
  TRY(check_list(member->owner, get_member_sites(member), member_find_attribute(member, ATTRIBUTE_ANNOTATIONS)));
  FOR_EACH_ELEMENT(array, member_find_attribute(member, ATTRIBUTE_PARAMETER_ANNOTATIONS))
  TRY(check_list(member->owner, " PARAMETER ", array.children));
  FOR_EACH_ELEMENT(default_value, member_find_attribute(member, ATTRIBUTE_DEFAULT_VALUE)) {
    AnnotationElement element = {};
    Status status = decode_element(&(Decoder){member->owner, .is_declared = true, .is_check = true}, member,
                                   &default_value, &element);
    annotations_free(&element);
    TRY(status);
  }
  return ALBEDO_OK;
}

/* A class file's annotations are encoded differently, and so cannot be compared. */
bool member_changes_annotations(const Member *replacement, const Member *existing) {
  for (AttributeTag tag = ATTRIBUTE_ANNOTATIONS; existing->is_declared && tag <= ATTRIBUTE_PARAMETER_ANNOTATIONS;
       tag++) {
    StringView encoding = attributes_get_encoding(member_find_attribute(replacement, tag));
    if (encoding.length && !string_view_equals(encoding, attributes_get_encoding(member_find_attribute(existing, tag))))
      return true;
  }
  return false;
}
