-- Fills a cairo surface pixel by pixel, paints it onto another, and returns the bytes of that.
local albedo = require "albedo"

return function(vm, size, get_pixel)
  local cairo = vm:declare_c(
    [[
    typedef struct _cairo cairo_t;
    typedef struct _cairo_surface cairo_surface_t;
    cairo_surface_t *cairo_image_surface_create(int format, int width, int height);
    unsigned char *cairo_image_surface_get_data(cairo_surface_t *surface);
    void cairo_surface_flush(cairo_surface_t *surface);
    void cairo_surface_mark_dirty(cairo_surface_t *surface);
    void cairo_surface_destroy(cairo_surface_t *surface);
    cairo_t *cairo_create(cairo_surface_t *target);
    void cairo_set_source_surface(cairo_t *cr, cairo_surface_t *surface, double x, double y);
    void cairo_paint(cairo_t *cr);
    void cairo_destroy(cairo_t *cr);
  ]],
    albedo.library "cairo"
  )
  local function create_surface()
    return vm:create_owned_pointer(cairo.cairo_image_surface_create(0, size, size), cairo.cairo_surface_destroy)
  end
  local source <close> = create_surface()
  local target <close> = create_surface()
  local context <close> = vm:create_owned_pointer(cairo.cairo_create(target), cairo.cairo_destroy)
  local pixels = vm:view_array("uint32_t", cairo.cairo_image_surface_get_data(source), size * size)
  for index = 1, #pixels do
    pixels[index] = get_pixel(index)
  end
  cairo.cairo_surface_mark_dirty(source)
  cairo.cairo_set_source_surface(context, source, 0, 0)
  cairo.cairo_paint(context)
  cairo.cairo_surface_flush(target)
  return albedo.string(cairo.cairo_image_surface_get_data(target), 4 * size * size), context
end
