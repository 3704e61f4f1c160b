/* Expands object-like and function-like macros. `#` and `##` are left in the text, where the parser rejects them. */
#include "parser/c_syntax.h"

static constexpr size_t MAX_EXPANDED_TOKENS = 100'000; /* bounds the work for macros that expand to nothing */

/* One use of a macro that is being expanded. */
typedef struct MacroCall {
  const Alias *macro;
  StringView arguments; /* with their parentheses */
  const struct MacroCall *caller;
} MacroCall;

typedef struct Expander {
  const AliasTable *aliases;
  Lexer source; /* for error messages */
  char *text;
  size_t length, token_count;
  unsigned depth;
} Expander;

static Status append_text(Expander *expander, StringView text) {
  if (text.length > MAX_EXPANSION_BYTES - expander->length)
    return LEXER_FAIL(&expander->source, "with its macros expanded it has more than %zu bytes", MAX_EXPANSION_BYTES);
  memcpy(expander->text + expander->length, text.bytes, text.length);
  expander->length += text.length;
  return ALBEDO_OK;
}

static Status append_space(Expander *expander) {
  bool is_needed = expander->length && expander->text[expander->length - 1] != ' ';
  return is_needed ? append_text(expander, string_view_of(" ")) : ALBEDO_OK;
}

static Lexer start_list(const Expander *expander, StringView list) {
  Lexer lexer;
  lexer_start(&lexer, (StringView){list.bytes + 1, list.length - 2}, "macro", expander->source.error);
  return lexer;
}

/* Consumes one item of a list, and the comma after it. With `takes_rest`, it consumes all that are left. */
static StringView take_item(Lexer *lexer, bool takes_rest) {
  StringView item = {lexer->token.text.bytes, 0};
  for (int depth = 0; lexer->token.kind != TOKEN_END; lexer_advance(lexer)) {
    if (!depth && !takes_rest && lexer_accept(lexer, ',')) break;
    depth += (lexer->token.kind == '(') - (lexer->token.kind == ')');
    item.length = (size_t)(lexer->token.text.bytes - item.bytes) + lexer->token.text.length;
  }
  return item;
}

/* Returns false if `name` is no parameter of the macro. */
static bool find_argument(const Expander *expander, const MacroCall *call, StringView name, StringView *argument) {
  if (!call->macro->parameters.length) return false;
  Lexer parameters = start_list(expander, call->macro->parameters), arguments = start_list(expander, call->arguments);
  while (parameters.token.kind != TOKEN_END) {
    StringView parameter = take_item(&parameters, false);
    bool is_variadic = is_text(parameter, "...");
    *argument = take_item(&arguments, is_variadic);
    if (string_view_equals(name, is_variadic ? string_view_of("__VA_ARGS__") : parameter)) return true;
  }
  return false;
}

/* The macro that the token calls, or nullptr. A macro is not expanded inside itself. */
static const Alias *find_called_macro(const Expander *expander, const Lexer *lexer, const MacroCall *call) {
  const Alias *macro = aliases_find(expander->aliases, lexer->token.text, ALIAS_MACRO);
  for (; macro && call; call = call->caller)
    if (call->macro == macro) return nullptr;
  return macro && (!macro->parameters.length || c_peek_token(lexer).kind == '(') ? macro : nullptr;
}

static Status expand_text(Expander *expander, StringView text, const MacroCall *call);

static Status expand_token(Expander *expander, Lexer *lexer, const MacroCall *call) {
  StringView text = lexer->token.text, argument;
  bool is_name = lexer->token.kind == TOKEN_NAME;
  MacroCall inner = {is_name ? find_called_macro(expander, lexer, call) : nullptr, .caller = call};
  lexer_advance(lexer);
  if (is_name && call && find_argument(expander, call, text, &argument))
    return expand_text(expander, argument, call->caller);
  if (!inner.macro) {
    TRY(append_text(expander, text));
    return lexer->token.text.bytes > text.bytes + text.length ? append_space(expander) : ALBEDO_OK;
  }
  if (inner.macro->parameters.length) TRY(c_skip_group(lexer, &inner.arguments));
  return expand_text(expander, inner.macro->body, &inner);
}

static Status expand_text(Expander *expander, StringView text, const MacroCall *call) {
  if (expander->depth++ == MAX_C_NESTING)
    return LEXER_FAIL(&expander->source, "its macros nest more than %u deep", MAX_C_NESTING);
  TRY(append_space(expander));
  Lexer lexer;
  for (lexer_start(&lexer, text, "declaration", expander->source.error); lexer.token.kind != TOKEN_END;) {
    if (++expander->token_count > MAX_EXPANDED_TOKENS)
      return LEXER_FAIL(&expander->source, "its macros expand to more than %zu tokens", MAX_EXPANDED_TOKENS);
    TRY(expand_token(expander, &lexer, call));
  }
  expander->depth--;
  return append_space(expander);
}

static bool mentions_macro(const AliasTable *table, Lexer lexer) {
  for (; lexer.token.kind != TOKEN_END; lexer_advance(&lexer))
    if (lexer.token.kind == TOKEN_NAME && aliases_find(table, lexer.token.text, ALIAS_MACRO)) return true;
  return false;
}

Status aliases_expand_macros(const AliasTable *table, StringView *text, ExpansionBuffer *buffer, Error *error) {
  if (!table->macro_count) return ALBEDO_OK;
  Expander expander = {table, .text = buffer->text};
  lexer_start(&expander.source, *text, "declaration", error);
  if (!mentions_macro(table, expander.source)) return ALBEDO_OK;
  TRY(expand_text(&expander, *text, nullptr));
  *text = (StringView){buffer->text, expander.length - (expander.length > 0)}; /* without the last space */
  return ALBEDO_OK;
}
