/* Linked into every program of the tsan build. Debian's liblua raises errors through the fortified jump, which
 * ThreadSanitizer does not follow, so its shadow stack would grow with each error until it overflowed. */
#undef _FORTIFY_SOURCE /* it would turn the longjmp below into a call of itself */
#include <setjmp.h>

void __longjmp_chk(jmp_buf target, int value) { longjmp(target, value); }
