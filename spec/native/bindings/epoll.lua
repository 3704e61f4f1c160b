-- Registers a readable eventfd for each token, and returns the tokens that epoll reports.
local albedo = require "albedo"

return function(vm, tokens, is_x86_64)
  vm:declare_c("#define __EPOLL_PACKED " .. (is_x86_64 and "__attribute__((packed))" or ""))
  local c = vm:declare_c(
    [[
    enum { EPOLLIN = 0x001, EPOLL_CTL_ADD = 1 };
    typedef union epoll_data { void *ptr; int fd; uint32_t u32; uint64_t u64; } epoll_data_t;
    struct epoll_event { uint32_t events; epoll_data_t data; } __EPOLL_PACKED;
    int epoll_create1(int flags);
    int epoll_ctl(int epfd, int op, int fd, struct epoll_event *event);
    int epoll_wait(int epfd, struct epoll_event *events, int maxevents, int timeout);
    int eventfd(unsigned int count, int flags);
    int close(int fd);
  ]],
    albedo.library()
  )
  local descriptors, ready = { [0] = c.epoll_create1(0) }, {}
  for index, token in ipairs(tokens) do
    descriptors[index] = c.eventfd(1, 0)
    c.epoll_ctl(descriptors[0], c.EPOLL_CTL_ADD, descriptors[index], c.epoll_event(c.EPOLLIN, { u64 = token }))
  end
  local events = vm:array(c.epoll_event, #tokens)
  for index = 1, c.epoll_wait(descriptors[0], events, #events, 0) do
    ready[index] = events[index].data.u64
  end
  for _, descriptor in pairs(descriptors) do
    c.close(descriptor)
  end
  return ready
end
