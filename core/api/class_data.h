/* What a class keeps of its albedo_class_options: the initializer, and a copy of each initial value, which linking
   stores. The copies point into no heap object, so they need no roots. */
#ifndef ALBEDO_API_CLASS_DATA_H
#define ALBEDO_API_CLASS_DATA_H

#include "api/api.h"

typedef struct ClassData ClassData;

/* Copies `options`, for a class of `member_count` members. `*data` is nullptr if there is nothing to keep. Runs
   hooks, and pushes local roots. The caller passes `*data` to class_data_attach, or frees it with free. */
Status class_data_create(Runtime *runtime, const albedo_class_options *options, size_t member_count, ClassData **data);

/* Sets the initial value in each of `specs`, so that the definition checks it. */
void class_data_fill_specs(const ClassData *data, MemberSpec *specs);

/* Transfers `data` to the new class `klass`, which frees it when it unloads. */
void class_data_attach(ClassData *data, Class *klass);

/* The `fill` and `initialize` hooks. Both collect. */
Status class_data_store_initial_values(Universe *universe, Class *klass);
Status class_data_run_initializer(Universe *universe, Class *klass);

#endif
