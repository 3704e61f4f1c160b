/* A libFuzzer target for the class file reader. Besides memory safety, it checks that a rejection has a linkage error's
   status, and that what the reader accepts decodes within the stated limits. */
#include "../c/check.h"
#include "classfile/class_syntax.h"
#include "classfile/constant_uses.h"
#include "classfile/module_info.h"

#include <stdlib.h>

static volatile uint64_t checksum; /* makes each text be read */

static void check_elements(ElementReader reader, int depth) {
  CHECK(depth <= MAX_ANNOTATION_DEPTH + 1); /* the annotations of a parameter are in an array */
  FOR_EACH_ELEMENT(element, reader) {
    if (element.text.length) checksum += string_view_hash(element.text);
    if (element.children.cursor) check_elements(element.children, depth + 1);
  }
}

static void check_attributes(StringView attributes) {
  for (AttributeTag tag = ATTRIBUTE_ANNOTATIONS; attributes.length && tag <= ATTRIBUTE_NEST_MEMBERS; tag++)
    check_elements(attributes_find(attributes.bytes, tag), 0);
}

static void check_type(TypeSyntax type) { CHECK(is_valid_class_name(type.name, '.')); }

static void check_member(const MemberSyntax *member) {
  CHECK(member->parameter_count <= MAX_PARAMETERS);
  for (unsigned i = 0; i < member->parameter_count; i++) check_type(member->parameters[i]);
  check_type(member->type);
  check_attributes(member->attributes);
}

static Status read_syntax(ClassFile *file, AttributeWriter *writer) {
  static HeaderSyntax header;
  static MemberSyntax member;
  TRY(class_file_get_header(file, writer, &header));
  CHECK(header.name.length <= MAX_NAME_BYTES && is_valid_class_name(header.name, '.'));
  check_attributes(header.attributes);
  for (size_t i = 0; i < file->members.count; i++) {
    TRY(class_file_get_member(file, i, writer, &member));
    check_member(&member);
  }
  return ALBEDO_OK;
}

static Status read_references(const ClassFile *file) {
  static MemberSyntax member;
  for (unsigned i = 1; i < file->pool.count; i++) {
    ConstantTag tag = constant_pool_get_tag(&file->pool, i);
    bool has_member = is_member_constant(tag) || tag == CONSTANT_DYNAMIC || tag == CONSTANT_INVOKE_DYNAMIC;
    if (tag == CONSTANT_CLASS) check_type(constant_pool_get_type(&file->pool, i));
    if (tag == CONSTANT_METHOD_TYPE) constant_pool_get_method_type(&file->pool, i, &member);
    if (has_member) constant_pool_get_member(&file->pool, i, &member);
    if (has_member || tag == CONSTANT_METHOD_TYPE) check_member(&member);
  }
  ConstantUse *uses = calloc(file->pool.count, sizeof *uses);
  Status status = class_file_find_uses(file, uses);
  free(uses);
  return status;
}

// NOLINTNEXTLINE(misc-use-internal-linkage): libFuzzer calls it
int LLVMFuzzerTestOneInput(const char *bytes, size_t length) {
  Error error = {};
  ClassFile file;
  AttributeWriter writer = {};
  Status status = class_file_parse((StringView){bytes, length}, &error, &file);
  if (!status && file.is_module) status = module_info_find_export(&file, string_view_of("a.b"), &(bool){});
  if (!status) status = read_syntax(&file, &writer);
  if (!status) status = read_references(&file);
  CHECK(!status || status == ALBEDO_CLASS_FORMAT || status == ALBEDO_UNSUPPORTED_VERSION || status == ALBEDO_VERIFY);
  CHECK(!status || *error.message);
  attributes_free(&writer);
  class_file_free(&file);
  return 0;
}
