/* Limits on what a program may define. Those of the syntax are in declaration.h. */
#ifndef ALBEDO_MODEL_LIMITS_H
#define ALBEDO_MODEL_LIMITS_H

constexpr int MAX_MEMBERS = 65535;  /* of one class; the class file's limit for fields or for methods */
constexpr int MAX_OVERLOADS = 4096; /* with one name and signature hash in one class, which are compared in pairs */
constexpr int MAX_HIERARCHY_DEPTH = 1024;  /* of a supertype chain; it bounds every recursive traversal */
constexpr int MAX_SUPERINTERFACES = 4096;  /* direct or not; each class keeps a set of them */
constexpr int MAX_DELEGATION_DEPTH = 1024; /* of a parent chain; delegation recurses */
constexpr int MAX_STRUCT_DEPTH = 64;       /* structs inside structs; C promises 63 */
constexpr int MAX_INSTANCE_BYTES = 1 << 30;
constexpr int MAX_BY_VALUE_BYTES = 1 << 16; /* of a struct that C gets or returns by value, as it goes on the C stack */
constexpr int MAX_ARRAY_LENGTH = 0x7fffffff;     /* the JVM's limit */
constexpr int MAX_PATH_FIELDS = 64;              /* in a compiled path */
constexpr int MAX_ANNOTATION_ELEMENTS = 1 << 20; /* in the annotations of one declaration, with their defaults */

#endif
