-- Runs a repeating libuv timer until `on_tick` returns true.
local albedo = require "albedo"

return function(vm, on_tick)
  local uv = vm:declare_c(
    [[
    typedef struct uv_loop_s uv_loop_t;
    typedef struct uv_timer_s uv_timer_t;
    typedef void (*uv_timer_cb)(uv_timer_t* handle);
    enum { UV_RUN_DEFAULT = 0, UV_TIMER = 13 };
    size_t uv_loop_size(void);
    size_t uv_handle_size(int type);
    int uv_loop_init(uv_loop_t* loop);
    int uv_loop_close(uv_loop_t* loop);
    int uv_run(uv_loop_t*, int mode);
    int uv_timer_init(uv_loop_t*, uv_timer_t* handle);
    int uv_timer_start(uv_timer_t* handle, uv_timer_cb cb, uint64_t timeout, uint64_t repeat);
    void uv_close(void* handle, void (*close_cb)(void* handle));
  ]],
    albedo.library "uv"
  )
  local loop, timer = vm:buffer("byte", uv.uv_loop_size()), vm:buffer("byte", uv.uv_handle_size(uv.UV_TIMER))
  local callback <close> = vm:create_callback("uv_timer_cb", function(handle)
    if on_tick() then uv.uv_close(handle, nil) end
  end)
  assert(uv.uv_loop_init(loop) == 0 and uv.uv_timer_init(loop, timer) == 0)
  uv.uv_timer_start(timer, callback, 0, 1)
  local is_finished, failure = pcall(uv.uv_run, loop, uv.UV_RUN_DEFAULT)
  assert(uv.uv_loop_close(loop) == 0)
  return is_finished, failure
end
