/* /metrics and /healthz, inside the caller's own loop. No request changes anything. */
#pragma once

#include "base/error.h"
#include "serve/server_plan.h"

struct http;

int http_open(const struct address *address, struct http **result, struct error *error);
void http_close(struct http *http);

/* HOST:PORT, as it was bound. */
const char *http_address(const struct http *http);

/* Call http_step when the descriptor is readable, and at http_wake_ns. */
int http_fd(const struct http *http);
uint64_t http_wake_ns(const struct http *http, uint64_t now_ns);

/* `health_error` is why /healthz is to fail, as a line of text; or NULL. */
void http_step(struct http *http, const char *health_error);

/* Scrapes wait until http_answer, which takes over the malloc'd body. NULL fails them. */
bool http_has_scrapes(const struct http *http);
void http_answer(struct http *http, char *body, size_t size);
