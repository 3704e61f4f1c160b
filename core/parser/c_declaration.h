/* The C dialect of declarations: struct members and prototypes as a header has them, mixed freely with Albedo's own
   type names. The results are those of declaration.h, with each C type replaced by the primitive that it stands for. */
#ifndef ALBEDO_PARSER_C_DECLARATION_H
#define ALBEDO_PARSER_C_DECLARATION_H

#include "parser/c_aliases.h"
#include "parser/declaration.h"

/* What a declaration declares, which decides what its pointers become. */
typedef enum CUsage : uint8_t { C_USAGE_NONE, C_USAGE_FIELD, C_USAGE_IMPORT, C_USAGE_CALLBACK } CUsage;

typedef struct CDialect {
  const AliasTable *aliases;
  CUsage usage;
  ExpansionBuffer *buffer; /* which the results may borrow */
  bool is_valid_java;      /* then a plain `char` is Java's, unless a semicolon shows that the text is from a header */
} CDialect;

/* The name of the result is empty for an unnamed bit field or function. */
[[nodiscard]] Status declaration_parse_c_member(StringView text, const CDialect *dialect, Error *error,
                                                MemberSyntax *member);

/* Parses a type name, such as "unsigned long" or "void *", as the type of a field. */
[[nodiscard]] Status declaration_parse_c_type(StringView text, const CDialect *dialect, Error *error, TypeSyntax *type);

/* The primitive that a standard typedef such as uint32_t stands for, or nullptr. */
const char *find_standard_typedef(StringView name);

/* Whether `name` is a type of C or POSIX that is no keyword, such as time_t. */
bool is_standard_c_type(StringView name);

/* Ends each error about a name that may be an undeclared typedef or macro. Takes that name twice, each as "%.*s". */
#define UNKNOWN_C_NAME_ADVICE                                                                                          \
  "declare a typedef or a macro first, as in vm:declare_c \"typedef unsigned long %.*s;\" or vm:declare_c \"#define "  \
  "%.*s\""

#endif
