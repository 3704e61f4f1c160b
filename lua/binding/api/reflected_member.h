/* What reflected methods, constructors and fields share. Where the `accessible` flag has an effect, each lookup
   creates a ReflectedMember with its own. Lookups of any other member share one, so that it works as a table key. */
#ifndef ALBEDO_BINDING_API_REFLECTED_MEMBER_H
#define ALBEDO_BINDING_API_REFLECTED_MEMBER_H

#include "binding/call/method_binding.h"
#include "binding/support/binding_state.h"
#include "binding/support/functions.h"

typedef struct ReflectedMember {
  Member *member;
  MethodBinding *method_binding; /* nullptr for a field */
  bool skips_access_check;       /* accessible, or public in a public class */
  bool accessible, is_static;
} ReflectedMember;

/* The user value keeps the class alive, and a method's accessor. */
constexpr int REFLECTED_MEMBER_USER_VALUES = 1;

/* `member` must be resolved. The second pushes a copy that no lookup will return. */
void push_reflected_member(lua_State *L, BindingState *binding, Member *member);
void push_reflected_copy(lua_State *L, BindingState *binding, Member *member);

/* Each checks the first argument. */
ReflectedMember *check_reflected_member(lua_State *L);
const Method *check_reflected_method(lua_State *L);

/* The body of a property that tests a flag of the first argument. */
int test_member_flag(lua_State *L, Modifier flag);

/* The JDK's access check, for the receiver at stack index `receiver`, or for the declaring class if that is 0. */
void check_reflected_access(lua_State *L, BindingState *binding, const ReflectedMember *reflected, int receiver);

/* What methods, constructors and fields have in common. */
extern const luaL_Reg member_metamethods[], member_properties[];
extern const FunctionSpec member_methods[];

#endif
