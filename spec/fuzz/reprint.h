/* Parses a declaration and writes it out again in one canonical spelling, for the parser's test and its fuzzers. */
#ifndef ALBEDO_SPEC_FUZZ_REPRINT_H
#define ALBEDO_SPEC_FUZZ_REPRINT_H

#include "parser/declaration.h"

#include <stdio.h>

typedef Status Reprint(StringView text, Error *error, FILE *out);

static inline void print_text(FILE *out, const char *prefix, StringView text) {
  fprintf(out, "%s%.*s", prefix, (int)text.length, text.bytes);
}

static inline void print_modifiers(FILE *out, unsigned modifiers) {
  char text[MODIFIERS_TEXT_BYTES];
  declaration_format_modifiers(modifiers, text);
  if (*text) fprintf(out, "%s ", text);
}

static inline void print_type(FILE *out, const TypeSyntax *type) {
  print_text(out, type->by_reference ? "ref " : "", type->name);
  if (type->inline_length) fprintf(out, "[%u]", type->inline_length);
  for (unsigned i = 0; i < type->dimensions; i++) fputs("[]", out);
}

static inline Status reprint_type(StringView text, Error *error, FILE *out) {
  TypeSyntax type;
  TRY(declaration_parse_type(text, error, &type));
  print_type(out, &type);
  return ALBEDO_OK;
}

static inline Status reprint_header(StringView text, Error *error, FILE *out) {
  static const char *const kinds[] = {
      [HEADER_CLASS] = "class ", [HEADER_INTERFACE] = "interface ", [HEADER_STRUCT] = "struct "};
  HeaderSyntax header;
  TRY(declaration_parse_header(text, error, &header));
  print_modifiers(out, header.modifiers);
  print_text(out, kinds[header.kind], header.name);
  if (header.superclass.length) print_text(out, " extends ", header.superclass);
  const char *keyword = header.kind == HEADER_CLASS ? " implements " : " extends ";
  for (unsigned i = 0; i < header.interface_count; i++) print_text(out, i ? ", " : keyword, header.interfaces[i]);
  return ALBEDO_OK;
}

static inline void print_parameters(FILE *out, const MemberSyntax *member) {
  print_text(out, "(", member->receiver);
  if (member->receiver.length) fputs(" this", out);
  for (unsigned i = 0; i <= member->parameter_count; i++) {
    if (member->variadic && i == member->fixed_count) fputs(", ...", out);
    if (i == member->parameter_count) break;
    if (i || member->receiver.length) fputs(", ", out);
    print_type(out, &member->parameters[i]);
  }
  fputs(")", out);
}

static inline Status reprint_member(StringView text, Error *error, FILE *out) {
  MemberSyntax member;
  TRY(declaration_parse_member(text, error, &member));
  print_modifiers(out, member.modifiers);
  if (member.kind != MEMBER_CONSTRUCTOR) print_type(out, &member.type);
  print_text(out, member.kind != MEMBER_CONSTRUCTOR ? " " : "", member.name);
  if (member.kind != MEMBER_FIELD) print_parameters(out, &member);
  return ALBEDO_OK;
}

static inline Status reprint_path(StringView text, Error *error, FILE *out) {
  constexpr unsigned CAPACITY = 4;
  StringView names[CAPACITY];
  unsigned count;
  TRY(declaration_parse_path(text, error, names, CAPACITY, &count));
  for (unsigned i = 0; i < count; i++) print_text(out, i ? " . " : "", names[i]);
  return ALBEDO_OK;
}

/* The canonical spelling, or the message if `status` is a failure. The caller frees it. */
static inline char *reprint_to_string(Reprint *reprint, StringView text, Status *status) {
  char *result;
  size_t length;
  Error error;
  FILE *out = open_memstream(&result, &length);
  *status = reprint(text, &error, out);
  if (*status != ALBEDO_OK) fputs(error.message, out);
  fclose(out);
  return result;
}

#endif
