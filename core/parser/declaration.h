/* Parses Java declarations. It checks syntax and limits only, and its results borrow the input and the writer. */
#ifndef ALBEDO_PARSER_DECLARATION_H
#define ALBEDO_PARSER_DECLARATION_H

#include "parser/attributes.h"

constexpr int MAX_NAME_BYTES = 1024;   /* generated Java names reach a few hundred */
constexpr int MAX_PARAMETERS = 255;    /* the JVM's limit */
constexpr int MAX_DIMENSIONS = 255;    /* the JVM's limit */
constexpr int MAX_INTERFACES = 255;    /* direct ones; the JDK's widest class has under twenty */
constexpr int MAX_TYPE_VARIABLES = 64; /* in one list; bridge generation keeps a bit for each */
constexpr int MAX_INLINE_LENGTH = 1 << 24;

/* The class file's access flags, in which a bit's meaning depends on what has it. */
typedef enum Modifier : unsigned {
  MOD_PUBLIC = 0x1,
  MOD_PRIVATE = 0x2,
  MOD_PROTECTED = 0x4,
  MOD_STATIC = 0x8,
  MOD_FINAL = 0x10,
  MOD_SYNCHRONIZED = 0x20,
  MOD_VOLATILE = 0x40,
  MOD_BRIDGE = 0x40,
  MOD_TRANSIENT = 0x80,
  MOD_VARARGS = 0x80,
  MOD_NATIVE = 0x100,
  MOD_INTERFACE = 0x200,
  MOD_ABSTRACT = 0x400,
  MOD_STRICT = 0x800,
  MOD_SYNTHETIC = 0x1000,
  MOD_ANNOTATION = 0x2000,
  MOD_ENUM = 0x4000,
  MOD_ACCESS_FLAGS = 0xffff, /* the modifiers above it exist only in declarations */
  MOD_DEFAULT = 0x10000,
  MOD_SEALED = 0x20000,
  MOD_NON_SEALED = 0x40000,
  MOD_VISIBILITY = MOD_PUBLIC | MOD_PRIVATE | MOD_PROTECTED,
} Modifier;

typedef enum PointerKind : uint8_t { NOT_POINTER, POINTER_TO_MUTABLE, POINTER_TO_CONST } PointerKind;

typedef struct TypeSyntax {
  StringView name;          /* of the element, as written: "int", "String", "a.Map$Entry" */
  uint32_t inline_length;   /* the 32 of `byte[32]`, which only a field can have; else 0. It is not a dimension */
  uint8_t dimensions;       /* `int[] a`, `int a[]` and Java's `int... a` each have one */
  bool by_reference;        /* `ref`, which only a parameter or a result can have */
  bool is_class;            /* `name` is known to be no primitive's, even if it is spelled as one */
  PointerKind pointer_kind; /* C's `T *`: `name` is T's, and a parameter's `inline_length` is its minimum length */
  uint8_t type_variable;    /* 1 + the index of the class's type parameter that `name` is the erasure of, or 0 */
} TypeSyntax;

typedef enum HeaderKind : uint8_t { HEADER_CLASS, HEADER_INTERFACE, HEADER_STRUCT } HeaderKind;

typedef struct HeaderSyntax {
  HeaderKind kind;
  unsigned modifiers;
  StringView name;
  StringView attributes;        /* see attributes.h */
  StringView record_components; /* a record's `(int x, int y)`, and otherwise empty */
  StringView superclass;        /* empty if not written */
  bool is_union, is_packed;     /* of a struct */
  unsigned interface_count;
  StringView interfaces[MAX_INTERFACES]; /* a class's `implements`, or an interface's `extends` */
} HeaderSyntax;

typedef enum MemberKind : uint8_t { MEMBER_FIELD, MEMBER_METHOD, MEMBER_CONSTRUCTOR } MemberKind;

typedef struct MemberSyntax {
  MemberKind kind;
  unsigned modifiers;
  StringView name;       /* a constructor's is as written, and empty in "(int)" */
  TypeSyntax type;       /* a field's type or a method's result; "void" for a constructor */
  StringView attributes; /* see attributes.h */
  StringView receiver;   /* the type of a leading `Counter this` or `ref Vec this`, which is no parameter; else empty */
  bool variadic;         /* has C's ellipsis, as in `(String, ... int, double)` or `(String, ...)` */
  bool is_varargs;       /* has Java's ellipsis. A class file has MOD_VARARGS instead */
  unsigned fixed_count;  /* the parameters before the ellipsis; all of them if there is none */
  bool is_bit_field, is_flexible_array;
  uint8_t bit_width;
  unsigned parameter_count;
  TypeSyntax parameters[MAX_PARAMETERS];
} MemberSyntax;

/* Each fails with ALBEDO_CLASS_FORMAT and a message that quotes the text and names the cause. */
[[nodiscard]] Status declaration_parse_header(StringView text, Error *error, HeaderSyntax *header);
[[nodiscard]] Status declaration_parse_member(StringView text, Error *error, MemberSyntax *member);

/* As those two, which discard attributes. A member's parser reads the `class_attributes` of its owner, which may be
   nullptr, and knows the syntax of an enum constant if `enum_name`, the owner's, is not empty. */
[[nodiscard]] Status declaration_read_header(StringView text, AttributeWriter *writer, Error *error,
                                             HeaderSyntax *header);
[[nodiscard]] Status declaration_read_member(StringView text, const char *class_attributes, StringView enum_name,
                                             AttributeWriter *writer, Error *error, MemberSyntax *member);

/* The keyword `ref` of a member declaration, which follows its modifiers; empty if it has none. */
StringView declaration_find_ref(StringView text);

/* Accepts any type that a member can have. The caller rejects `void`, `ref` or an inline length where they are
   invalid. */
[[nodiscard]] Status declaration_parse_type(StringView text, Error *error, TypeSyntax *type);

/* Splits "owner.address.zip" into at most `capacity` names. */
[[nodiscard]] Status declaration_parse_path(StringView text, Error *error, StringView *names, unsigned capacity,
                                            unsigned *count);

/* Whether this is exactly a binary name: identifiers joined by single dots, within MAX_NAME_BYTES. */
bool declaration_is_class_name(StringView text);

/* Writes the modifiers in Java's order, with a space between them. */
constexpr int MODIFIERS_TEXT_BYTES = 128;
void declaration_format_modifiers(unsigned modifiers, char text[MODIFIERS_TEXT_BYTES]);

#endif
