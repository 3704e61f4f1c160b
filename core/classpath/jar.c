#include "classpath/jar.h"

#include "classpath/zip_libraries.h"
#include "parser/declaration.h"

/* minizip reads its headers one byte at a time, so it reads through a window of the file. */
static constexpr size_t WINDOW_BYTES = 4096;

struct Jar {
  InputFile file;
  const ZipLibraries *zip;
  unzFile archive; /* nullptr if it has no entries */
  Error *error;
  uint64_t offset, window_offset;
  size_t window_length;
  char window[WINDOW_BYTES];
};

static bool fill_window(Jar *jar) {
  uint64_t file_bytes = (uint64_t)jar->file.status.st_size;
  if (jar->offset >= file_bytes) return false;
  size_t length = file_bytes - jar->offset < WINDOW_BYTES ? file_bytes - jar->offset : WINDOW_BYTES;
  bool has_failed = input_file_read(&jar->file, jar->offset, jar->window, length, jar->error) != ALBEDO_OK;
  jar->window_offset = jar->offset;
  jar->window_length = has_failed ? 0 : length;
  return !has_failed;
}

static uLong read_stream(void *, void *stream, void *bytes, uLong length) {
  Jar *jar = stream;
  for (uLong i = 0; i < length; i++, jar->offset++) {
    if (UNLIKELY(jar->offset - jar->window_offset >= jar->window_length) && !fill_window(jar)) return i;
    ((char *)bytes)[i] = jar->window[jar->offset - jar->window_offset];
  }
  return length;
}

static long seek_stream(void *, void *stream, ZPOS64_T offset, int origin) {
  Jar *jar = stream;
  jar->offset = offset + (origin == ZLIB_FILEFUNC_SEEK_END   ? (uint64_t)jar->file.status.st_size
                          : origin == ZLIB_FILEFUNC_SEEK_CUR ? jar->offset
                                                             : 0);
  return 0;
}

static void *open_stream(void *jar, const void *, int) { return jar; }
static ZPOS64_T get_stream_offset(void *, void *stream) { return ((Jar *)stream)->offset; }
static int close_stream(void *, void *) { return 0; }

/* minizip asks after a short read, and would otherwise take the missing bytes for zeroes. */
static int get_stream_error(void *, void *) { return 1; }

/* An archive that is only its end record, which minizip rejects. */
static bool is_empty_archive(Jar *jar) {
  static const char end_record[22] = "PK\5\6";
  jar->offset = 0;
  return fill_window(jar) &&
         string_view_equals((StringView){jar->window, jar->window_length}, (StringView){end_record, sizeof end_record});
}

Status jar_open(const char *path, Memory *memory, Error *error, Jar **opened) {
  Jar *jar = *opened = memory_allocate(memory, sizeof *jar);
  if (!jar) return SET_NO_MEMORY_ERROR(error);
  jar->error = error;
  TRY(input_file_open(path, error, &jar->file));
  TRY(zip_libraries_load(error, &jar->zip));
  zlib_filefunc64_def stream = {open_stream, read_stream,  nullptr,          get_stream_offset,
                                seek_stream, close_stream, get_stream_error, jar};
  if ((jar->archive = jar->zip->unzOpen2_64(path, &stream)) || is_empty_archive(jar)) return ALBEDO_OK;
  return SET_IO_ERROR(error, "it is not a zip file, or is truncated: it has no valid central directory");
}

void jar_destroy(Jar *jar, Memory *memory) {
  if (!jar) return;
  if (jar->archive) jar->zip->unzClose(jar->archive);
  input_file_close(&jar->file);
  memory_free(memory, jar);
}

void jar_release_file(Jar *jar) { input_file_close(&jar->file); }

Status jar_visit_entries(Jar *jar, JarVisitor visit, void *context) {
  if (!jar->archive) return ALBEDO_OK;
  TRY(input_file_reopen(&jar->file, jar->error));
  char name[2 * MAX_NAME_BYTES];
  unz_file_info64 info;
  size_t count = 0;
  int result = jar->zip->unzGoToFirstFile(jar->archive);
  for (; result == UNZ_OK; result = jar->zip->unzGoToNextFile(jar->archive), count++) {
    result = jar->zip->unzGetCurrentFileInfo64(jar->archive, &info, name, sizeof name, nullptr, 0, nullptr, 0);
    if (result != UNZ_OK) break;
    if (info.size_filename < sizeof name)
      TRY(visit(context, (StringView){name, info.size_filename}, jar->zip->unzGetOffset64(jar->archive)));
  }
  input_file_close_if_many(&jar->file);
  /* minizip takes a count of 65,535 for an unknown one, and reads on until a header is invalid. */
  if (result == UNZ_END_OF_LIST_OF_FILE || count == UINT16_MAX) return ALBEDO_OK;
  return SET_IO_ERROR(jar->error, "entry %zu of the central directory is damaged", count + 1);
}

static Status locate_entry_data(Jar *jar, uint64_t position, unz_file_info64 *info, uint64_t *data_offset) {
  constexpr uLong ENCRYPTED_FLAG = 0x1;
  const ZipLibraries *zip = jar->zip;
  if (zip->unzSetOffset64(jar->archive, position) != UNZ_OK ||
      zip->unzGetCurrentFileInfo64(jar->archive, info, nullptr, 0, nullptr, 0, nullptr, 0) != UNZ_OK)
    return SET_IO_ERROR(jar->error, "the central directory has changed since the jar was opened");
  if (info->flag & ENCRYPTED_FLAG) return SET_IO_ERROR(jar->error, "the entry is encrypted");
  if (info->compression_method && info->compression_method != Z_DEFLATED)
    return SET_IO_ERROR(jar->error, "the entry has compression method %lu, but a jar's are stored or deflated",
                        info->compression_method);
  if (zip->unzOpenCurrentFile2(jar->archive, nullptr, nullptr, true) != UNZ_OK)
    return SET_IO_ERROR(jar->error, "the local header of the entry is damaged");
  *data_offset = zip->unzGetCurrentFileZStreamPos64(jar->archive);
  zip->unzCloseCurrentFile(jar->archive);
  return ALBEDO_OK;
}

/* The window has the local header, and so usually the data too. */
static Status read_entry_data(Jar *jar, uint64_t offset, uint64_t length, Buffer *data) {
  uint64_t window_index = offset - jar->window_offset;
  if (window_index > jar->window_length || length > jar->window_length - window_index)
    return input_file_read_range(&jar->file, offset, length, jar->error, data);
  TRY(buffer_allocate(length, jar->error, data));
  memcpy(data->bytes, jar->window + window_index, length);
  return ALBEDO_OK;
}

static Status read_entry(Jar *jar, uint64_t position, Buffer *content) {
  unz_file_info64 info;
  uint64_t offset;
  TRY(locate_entry_data(jar, position, &info, &offset));
  TRY(read_entry_data(jar, offset, info.compressed_size, content));
  if (info.compression_method) TRY(buffer_expand(content, 0, COMPRESSION_DEFLATE, info.uncompressed_size, jar->error));
  if (jar->zip->libdeflate_crc32(0, content->bytes, content->length) == info.crc) return ALBEDO_OK;
  return SET_IO_ERROR(jar->error, "the entry is damaged: its CRC-32 does not match");
}

Status jar_read_entry(Jar *jar, uint64_t position, Buffer *content) {
  *content = (Buffer){};
  TRY(input_file_reopen(&jar->file, jar->error));
  Status status = read_entry(jar, position, content);
  input_file_close_if_many(&jar->file);
  return status;
}
