/* The metadata of a class or a member that only reflection reads, in one self-contained encoding, which declarations
   and class files share. It is stored as written and decoded on demand.

     attributes := (AttributeTag element* END)* END
     element    := integer | float | STRING text | CLASS text | ENUM text text
                 | ARRAY element* END | ANNOTATION text (STRING text element)* END

   Each text is followed by a NUL, and may contain one. A class name is a binary name with dots. That of a CLASS element
   may be a primitive's, and may end in "[]" pairs. Readers trust the encoding, so a writer's caller validates its
   input, and enforces MAX_ANNOTATION_DEPTH. */
#ifndef ALBEDO_PARSER_ATTRIBUTES_H
#define ALBEDO_PARSER_ATTRIBUTES_H

#include "base/string_view.h"
#include "base/vector.h"

constexpr int MAX_ANNOTATION_DEPTH = 64; /* of annotations and arrays inside each other; real code stays under 10 */

/* The comments give the elements of each attribute. */
typedef enum AttributeTag : uint8_t {
  ATTRIBUTE_ANNOTATIONS = 1,       /* annotations */
  ATTRIBUTE_PARAMETER_ANNOTATIONS, /* for each parameter, an array of annotations; trailing ones may be omitted */
  ATTRIBUTE_PARAMETER_NAMES,       /* for each parameter, a string, which is empty if it has no name; likewise */
  ATTRIBUTE_DEFAULT_VALUE,         /* of an annotation type's method: one element */
  ATTRIBUTE_EXCEPTIONS,            /* of a class file's method: the names in its `throws`, as strings */
  ATTRIBUTE_CONSTANT_VALUE,        /* of a static field: one integer, float or string, which fits its type */
  ATTRIBUTE_RECORD,                /* for each component, its name as a string, then an array of annotations */
  ATTRIBUTE_PERMITTED_SUBCLASSES,  /* strings; its presence makes the class sealed */
  ATTRIBUTE_NEST_HOST,             /* one string */
  ATTRIBUTE_NEST_MEMBERS,          /* strings */
  ATTRIBUTE_TYPE_PARAMETERS,       /* of a declared class: their source text, as a string */
  ATTRIBUTE_CONSTRUCTOR_ARGUMENTS, /* of a declared enum constant */
  ATTRIBUTE_TARGET_METHOD,         /* the address of the Method that a proxy's method implements, or a bridge calls */
  ATTRIBUTE_TYPE_ARGUMENTS,        /* of a declared class; see parse_supertype */
} AttributeTag;

/* The tags of section 4.7.16.1 of the JVM specification. */
typedef enum ElementTag : uint8_t {
  ELEMENT_END = 0,
  ELEMENT_BOOLEAN = 'Z',
  ELEMENT_BYTE = 'B',
  ELEMENT_CHAR = 'C',
  ELEMENT_SHORT = 'S',
  ELEMENT_INT = 'I',
  ELEMENT_LONG = 'J',
  ELEMENT_FLOAT = 'F',
  ELEMENT_DOUBLE = 'D',
  ELEMENT_STRING = 's',
  ELEMENT_CLASS = 'c',
  ELEMENT_ENUM = 'e',
  ELEMENT_ANNOTATION = '@',
  ELEMENT_ARRAY = '[',
} ElementTag;

/* A zeroed writer is empty. A failed allocation is reported once, by attributes_finish. */
typedef struct AttributeWriter {
  VECTOR(char) bytes;
  bool has_failed;
} AttributeWriter;

/* attributes_end closes what these three open. */
void attributes_begin(AttributeWriter *writer, AttributeTag tag);
void attributes_begin_array(AttributeWriter *writer);
void attributes_begin_annotation(AttributeWriter *writer, StringView type_name);
void attributes_end(AttributeWriter *writer);

void attributes_write_integer(AttributeWriter *writer, ElementTag tag, int64_t value);
void attributes_write_float(AttributeWriter *writer, ElementTag tag, double value);
void attributes_write_string(AttributeWriter *writer, StringView text);
void attributes_write_class(AttributeWriter *writer, StringView type_name);
void attributes_write_enum(AttributeWriter *writer, StringView type_name, StringView constant_name);

/* As attributes_end, but writes nothing at all if the attribute has no elements. `start` was the writer's byte count
   before attributes_begin. */
void attributes_end_or_drop(AttributeWriter *writer, size_t start);

/* Sets `*attributes` to the encoding, which is empty if nothing was written, and starts a new one. It is valid until
   the next write. */
[[nodiscard]] Status attributes_finish(AttributeWriter *writer, Error *error, StringView *attributes);
void attributes_free(AttributeWriter *writer);

/* The position of an element, or of the END after the last. A null `cursor` reads as END. */
typedef struct ElementReader {
  const char *cursor;
} ElementReader;

typedef struct Element {
  ElementTag tag;
  int64_t integer;
  double real;
  StringView text;          /* a string, or the type name of a class, an enum or an annotation */
  StringView constant_name; /* of an enum */
  ElementReader children;   /* of an array or an annotation */
} Element;

/* `attributes` may be nullptr. The result has a null `cursor` if there is no attribute with `tag`. */
ElementReader attributes_find(const char *attributes, AttributeTag tag);

/* The bytes of the remaining elements. */
StringView attributes_get_encoding(ElementReader reader);

/* Appends the remaining elements of `reader`, which belongs to another encoding. */
void attributes_copy_elements(AttributeWriter *writer, ElementReader reader);

/* Reads one element and advances past it and its children. Returns false at END. */
bool element_read_next(ElementReader *reader, Element *element);

static inline bool element_is_float(const Element *element) {
  return element->tag == ELEMENT_FLOAT || element->tag == ELEMENT_DOUBLE;
}

/* Declares `element`, an Element. */
#define FOR_EACH_ELEMENT(element, reader)                                                                              \
  for (ElementReader element##_reader = (reader); element##_reader.cursor; element##_reader.cursor = nullptr)          \
    for (Element element; element_read_next(&element##_reader, &(element));)

#endif
