/* Reads lib/modules, the image that holds the classes of JDK 9 and later. The JDK's own reader, libjimage, is linked to
   libjvm, so using it would load the whole JVM, and only one built for this processor. */
#ifndef ALBEDO_CLASSPATH_JIMAGE_H
#define ALBEDO_CLASSPATH_JIMAGE_H

#include "classpath/input_file.h"

typedef struct Jimage Jimage;

/* Borrows `path` and `error`. Call jimage_destroy even after a failure. */
[[nodiscard]] Status jimage_open(const char *path, Error *error, Jimage **opened);
void jimage_destroy(Jimage *image);

/* Sets `*module` to the name of the module that has `package`, a name with dots, or to nullptr. It lasts as long as
   `image`. */
[[nodiscard]] Status jimage_find_module(Jimage *image, StringView package, const char **module);

/* Reads "java/lang/Object.class", for example. The caller frees `*content`, which is empty if there is no such file. */
[[nodiscard]] Status jimage_read_file(Jimage *image, const char *module, const char *file_name, Buffer *content);

#endif
