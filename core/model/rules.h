/* The JVM's validity rules that depend on only one declaration. */
#ifndef ALBEDO_MODEL_RULES_H
#define ALBEDO_MODEL_RULES_H

#include "model/define.h"

/* Each returns nullptr, or a description of the violated rule. */
const char *rules_check_header(const Universe *universe, const HeaderSyntax *header);

/* It also adds the modifiers that an interface or a struct implies. */
const char *rules_check_member(const Class *owner, MemberSyntax *syntax, const MemberSpec *spec);

#endif
