/* albedo.h: class files and the linkage check. */
#include "runtime/class_files.h"
#include "api/api.h"
#include "linkage/check.h"

Status albedo_define_class_file(Runtime *runtime, Loader *loader, const void *bytes, size_t length, Class **klass) {
  RETURN_WITH_LOADER_ROOTED(runtime, loader,
                            runtime_define_class_file(runtime, loader, (StringView){bytes, length}, klass));
}

const char *albedo_code_source(const Class *klass) { return klass->code_source ? klass->code_source->text : nullptr; }

static Status create_linkage_report(Runtime *runtime, Loader *loader, albedo_progress_callback on_progress, void *data,
                                    albedo_linkage_report **result) {
  LinkageReport *report;
  TRY(check_linkage(&runtime->universe, loader, on_progress, data, &report));
  *result = &report->result;
  return ALBEDO_OK;
}

Status albedo_check_linkage(Runtime *runtime, Loader *loader, albedo_progress_callback on_progress, void *data,
                            albedo_linkage_report **report) {
  RETURN_WITH_LOADER_ROOTED(runtime, loader, create_linkage_report(runtime, loader, on_progress, data, report));
}

void albedo_free_linkage_report(albedo_linkage_report *report) { linkage_report_destroy((LinkageReport *)report); }
