/* The integer typedefs of C and POSIX, with the sizes that they have on this system. */
#include "parser/c_syntax.h"

#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/types.h>
#include <termios.h>
#include <uchar.h>
#include <wchar.h>

// clang-format off
#define PRIMITIVE_NAME(type)                                                                                           \
  _Generic((type)0, bool: "boolean", signed char: "byte", unsigned char: "ubyte", short: "short",                      \
           unsigned short: "ushort", int: "int", unsigned: "uint", long: "long", unsigned long: "ulong")
// clang-format on
#define TYPEDEF(type) {#type, PRIMITIVE_NAME(type)}
#define SIZED_TYPEDEFS(bits)                                                                                           \
  TYPEDEF(int##bits##_t), TYPEDEF(uint##bits##_t), TYPEDEF(int_least##bits##_t), TYPEDEF(uint_least##bits##_t),        \
      TYPEDEF(int_fast##bits##_t), TYPEDEF(uint_fast##bits##_t)

// clang-format off
static const struct {
  char name[sizeof "syscall_slong_t"], primitive[sizeof "boolean"];
} standard_typedefs[] = {
  SIZED_TYPEDEFS(32), SIZED_TYPEDEFS(8), SIZED_TYPEDEFS(64), SIZED_TYPEDEFS(16), TYPEDEF(bool), TYPEDEF(_Bool),
  TYPEDEF(ssize_t), TYPEDEF(ptrdiff_t), TYPEDEF(intptr_t), TYPEDEF(uintptr_t), TYPEDEF(intmax_t), TYPEDEF(uintmax_t),
  TYPEDEF(wchar_t), TYPEDEF(wint_t), TYPEDEF(char16_t), TYPEDEF(char32_t), TYPEDEF(sig_atomic_t), TYPEDEF(time_t),
  TYPEDEF(clock_t), TYPEDEF(clockid_t), TYPEDEF(suseconds_t), TYPEDEF(useconds_t), TYPEDEF(off_t), TYPEDEF(off64_t),
  TYPEDEF(pid_t), TYPEDEF(uid_t), TYPEDEF(gid_t), TYPEDEF(id_t), TYPEDEF(mode_t), TYPEDEF(dev_t), TYPEDEF(ino_t),
  TYPEDEF(nlink_t), TYPEDEF(blksize_t), TYPEDEF(blkcnt_t), TYPEDEF(fsblkcnt_t), TYPEDEF(fsfilcnt_t), TYPEDEF(key_t),
  TYPEDEF(pthread_t), TYPEDEF(socklen_t), TYPEDEF(sa_family_t), TYPEDEF(in_port_t), TYPEDEF(in_addr_t), TYPEDEF(nfds_t),
  TYPEDEF(rlim_t), TYPEDEF(tcflag_t), TYPEDEF(cc_t), TYPEDEF(speed_t), TYPEDEF(u_char), TYPEDEF(u_short),
  TYPEDEF(u_int), TYPEDEF(u_long), TYPEDEF(u_int8_t), TYPEDEF(u_int16_t), TYPEDEF(u_int32_t), TYPEDEF(u_int64_t),
  TYPEDEF(char8_t), TYPEDEF(ino64_t), TYPEDEF(loff_t), TYPEDEF(pthread_key_t), {"syscall_slong_t", "long"},
  {"syscall_ulong_t", "ulong"},
};
// clang-format on

const char *find_standard_typedef(StringView name) {
  if (name.length < strlen("id_t") || (!memchr(name.bytes, '_', name.length) && !is_text(name, "bool"))) return nullptr;
  if (name.bytes[0] == '_' && name.bytes[1] == '_') /* glibc's headers write __pid_t */
    name = (StringView){name.bytes + 2, name.length - 2};
  if (name.length >= sizeof standard_typedefs->name) return nullptr;
  for (size_t i = 0; i < sizeof standard_typedefs / sizeof *standard_typedefs; i++) {
    const char *candidate = standard_typedefs[i].name;
    if (candidate[0] == name.bytes[0] && !candidate[name.length] && memcmp(candidate, name.bytes, name.length) == 0)
      return standard_typedefs[i].primitive;
  }
  return nullptr;
}

bool is_va_list(StringView name) {
  return is_text(name, "va_list") || is_text(name, "__gnuc_va_list") || is_text(name, "__builtin_va_list");
}

bool is_standard_c_type(StringView name) { return find_standard_typedef(name) || is_va_list(name); }
