/* Proxy classes, with the rules of the JDK's Proxy.newProxyInstance. The embedder generates their bodies. */
#ifndef ALBEDO_REFLECT_PROXY_H
#define ALBEDO_REFLECT_PROXY_H

#include "reflect/cache.h"

typedef struct ProxyRequest {
  Loader *loader;
  Class *const *interfaces;
  size_t interface_count;
  const char *const *fields; /* declares what holds an instance's handler; these are the first members */
  size_t field_count;
} ProxyRequest;

/* Finds or defines the one class for the loader and the list of interfaces. Runs hooks. */
[[nodiscard]] Status proxy_get_class(ReflectionCache *reflection_cache, const ProxyRequest *request, Class **klass);

#endif
