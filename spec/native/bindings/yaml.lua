-- Lists the scalars and aliases of a YAML text, from libyaml's events.
local albedo = require "albedo"

return function(vm, text)
  local yaml = vm:declare_c(
    [[
    typedef unsigned char yaml_char_t;
    typedef struct yaml_mark_s { size_t index, line, column; } yaml_mark_t;
    typedef enum { YAML_STREAM_END_EVENT = 2, YAML_ALIAS_EVENT = 5, YAML_SCALAR_EVENT } yaml_event_type_t;
    typedef struct yaml_event_s {
      yaml_event_type_t type;
      union {
        struct { yaml_char_t *anchor; } alias;
        struct { yaml_char_t *anchor, *tag, *value; size_t length; int plain_implicit, quoted_implicit, style; } scalar;
      } data;
      yaml_mark_t start_mark, end_mark;
    } yaml_event_t;
    typedef struct { int error; const char *problem; uint64_t private[58]; } yaml_parser_t;
    int yaml_parser_initialize(yaml_parser_t *parser);
    void yaml_parser_delete(yaml_parser_t *parser);
    void yaml_parser_set_input_string(yaml_parser_t *parser, const unsigned char *input, size_t size);
    int yaml_parser_parse(yaml_parser_t *parser, yaml_event_t *event);
    void yaml_event_delete(yaml_event_t *event);
  ]],
    albedo.library "libyaml-0.so.2"
  )
  local parser, event, items = yaml.yaml_parser_t(), yaml.yaml_event_t(), {}
  assert(yaml.yaml_parser_initialize(parser) == 1)
  local _ <close> = vm:create_owned_pointer(parser, yaml.yaml_parser_delete)
  yaml.yaml_parser_set_input_string(parser, text, #text)
  repeat
    if yaml.yaml_parser_parse(parser, event) == 0 then return nil, parser.problem end
    local type, data = event.type, event.data
    if type == yaml.YAML_SCALAR_EVENT then
      items[#items + 1] = event.start_mark.line .. ":" .. albedo.string(data.scalar.value, data.scalar.length)
    elseif type == yaml.YAML_ALIAS_EVENT then
      items[#items + 1] = "*" .. albedo.string(data.alias.anchor)
    end
    yaml.yaml_event_delete(event)
  until type == yaml.YAML_STREAM_END_EVENT
  return items
end
