#include "classfile/module_info.h"

Status module_info_find_export(ClassFile *module, StringView package, bool *is_exported) {
  constexpr size_t HEADER_BYTES = 6;
  constexpr size_t REQUIRES_BYTES = 6;
  ConstantPool *pool = &module->pool;
  ByteReader reader = {module->attributes.contents[FILE_ATTRIBUTE_MODULE], false};
  read_bytes(&reader, HEADER_BYTES);
  read_bytes(&reader, read_u16(&reader) * REQUIRES_BYTES);
  *is_exported = false;
  for (unsigned count = read_u16(&reader); count > 0 && !*is_exported; count--) {
    unsigned index = read_u16(&reader);
    read_u16(&reader); /* the flags */
    StringView target_modules = read_bytes(&reader, read_u16(&reader) * sizeof(uint16_t)), name;
    TRY(constant_pool_check_tag(pool, index, CONSTANT_PACKAGE));
    TRY(constant_pool_get_text(pool, pool->constants[index].first, TEXT_CLASS_NAME, &name));
    *is_exported = !target_modules.length && string_view_equals(name, package);
  }
  return reader.is_truncated ? check_fully_read(&reader, "the Module attribute", pool->error) : ALBEDO_OK;
}
