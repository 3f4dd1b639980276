#include "serve/http.h"

#include "base/cleanup.h"
#include "base/clock.h"

#include <microhttpd.h>
#include <netdb.h>
#include <string.h>

enum {
	/* One more evicts the longest idle client, so stuck scrapers lock nobody out. */
	CLIENT_LIMIT = 32,
	IDLE_SECONDS = 120,
};

struct client {
	struct MHD_Connection *connection; /* NULL if the slot is free */
	uint64_t asked_ns;
	bool is_waiting, is_evicted;
};

struct http {
	struct MHD_Daemon *daemon;
	char address[NI_MAXHOST + NI_MAXSERV + sizeof("[]:")];
	const char *health_error;
	struct client clients[2 * CLIENT_LIMIT]; /* evicted ones take a moment to close */
};

static struct client *find_client(struct http *http, const struct MHD_Connection *connection)
{
	for (size_t i = 0; i < LENGTH(http->clients); i++)
		if (http->clients[i].connection == connection)
			return &http->clients[i];
	return nullptr;
}

static void evict_oldest_client(struct http *http)
{
	struct client *oldest = nullptr;
	size_t count = 0;

	for (size_t i = 0; i < LENGTH(http->clients); i++) {
		struct client *client = &http->clients[i];

		if (!client->connection || client->is_evicted)
			continue;
		count++;
		oldest = !oldest || client->asked_ns < oldest->asked_ns ? client : oldest;
	}
	if (count <= CLIENT_LIMIT)
		return;
	oldest->is_evicted = true;
	shutdown(MHD_get_connection_info(oldest->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
			 ->connect_fd,
		 SHUT_RDWR);
}

static void track(void *http, struct MHD_Connection *connection, void **unused,
		  enum MHD_ConnectionNotificationCode code)
{
	bool is_new = code == MHD_CONNECTION_NOTIFY_STARTED;
	struct client *client = find_client(http, is_new ? nullptr : connection);

	(void)unused;
	if (client)
		*client = (struct client){.connection = is_new ? connection : nullptr,
					  .asked_ns = clock_ns(CLOCK_MONOTONIC)};
	evict_oldest_client(http);
}

static enum MHD_Result reply(struct MHD_Connection *connection, unsigned status, const char *text)
{
	struct MHD_Response *response =
		MHD_create_response_from_buffer(strlen(text), (char *)text, MHD_RESPMEM_MUST_COPY);
	enum MHD_Result result;

	if (!response)
		return MHD_NO;
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain");
	MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

/* Called for the headers, for each part of a body, and at the end of the request. */
static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *url,
			      const char *method, const char *version, const char *body,
			      size_t *body_size, void **has_headers)
{
	struct http *http = context;
	struct client *client = find_client(http, connection);

	(void)version, (void)body;
	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return reply(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "only GET and HEAD\n");
	if (!client || *body_size)
		return MHD_NO;
	if (!TAKE_OR(*has_headers, http))
		return MHD_YES;
	client->asked_ns = clock_ns(CLOCK_MONOTONIC);
	if (strcmp(url, "/healthz") == 0)
		return reply(connection,
			     http->health_error ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_OK,
			     http->health_error ?: "ok\n");
	if (strcmp(url, "/metrics") != 0)
		return reply(connection, strcmp(url, "/") == 0 ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND,
			     "regionstat serves /metrics and /healthz\n");
	client->is_waiting = true;
	MHD_suspend_connection(connection);
	return MHD_YES;
}

static int listen_at(const struct addrinfo *candidate)
{
	AUTO_CLOSE int fd =
		socket(candidate->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd >= 0 && candidate->ai_family == AF_INET6)
		setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){false}, sizeof(int));
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){true}, sizeof(int)) ||
	    bind(fd, candidate->ai_addr, candidate->ai_addrlen) || listen(fd, SOMAXCONN))
		return -errno;
	return TAKE_FD(fd);
}

/* Prefers IPv6 for the wildcard address, which covers IPv4 too, and IPv4 for a host name. */
static int open_socket(const struct address *address, struct error *error)
{
	const char *host = address->host[0] ? address->host : nullptr;
	const struct addrinfo hints = {.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM};
	struct addrinfo *candidates;
	int problem = getaddrinfo(host, address->port, &hints, &candidates), fd = -EAFNOSUPPORT;

	if (problem)
		return error_set(error, -EINVAL, "cannot listen on %s: %s", address->host,
				 gai_strerror(problem));
	for (int round = 0; round < 2; round++)
		for (const struct addrinfo *candidate = candidates; candidate;
		     candidate = candidate->ai_next)
			if ((fd == -EAFNOSUPPORT || fd == -EADDRNOTAVAIL) &&
			    (candidate->ai_family == (host ? AF_INET : AF_INET6)) == !round)
				fd = listen_at(candidate);
	freeaddrinfo(candidates);
	if (fd < 0)
		error_system(error, fd, "cannot listen on %s:%s", address->host, address->port);
	return fd;
}

static void name_socket(struct http *http, int fd)
{
	char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
	struct sockaddr_storage bound = {};
	socklen_t size = sizeof(bound);

	getsockname(fd, (struct sockaddr *)&bound, &size);
	getnameinfo((struct sockaddr *)&bound, size, host, sizeof(host), port, sizeof(port),
		    NI_NUMERICHOST | NI_NUMERICSERV);
	snprintf(http->address, sizeof(http->address),
		 bound.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}

int http_open(const struct address *address, struct http **result, struct error *error)
{
	AUTO_FREE struct http *http = calloc(1, sizeof(*http));
	int fd = http ? open_socket(address, error) : -ENOMEM;

	if (fd < 0)
		return fd;
	name_socket(http, fd);
	http->daemon = MHD_start_daemon(
		MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, nullptr, nullptr, handle, http,
		MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_NOTIFY_CONNECTION, track, http,
		MHD_OPTION_CONNECTION_LIMIT, (unsigned)LENGTH(http->clients),
		MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
	if (!http->daemon)
		return error_set(error, -EIO, "cannot start to serve on %s", http->address);
	*result = TAKE(http);
	return 0;
}

void http_close(struct http *http)
{
	if (!http)
		return;
	http_answer(http, nullptr, 0);
	MHD_stop_daemon(http->daemon);
	free(http);
}

const char *http_address(const struct http *http)
{
	return http->address;
}

int http_fd(const struct http *http)
{
	return MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

uint64_t http_wake_ns(const struct http *http, uint64_t now_ns)
{
	MHD_UNSIGNED_LONG_LONG wait_ms;

	return MHD_get_timeout(http->daemon, &wait_ms) ? now_ns + wait_ms * NS_PER_MS : UINT64_MAX;
}

void http_step(struct http *http, const char *health_error)
{
	http->health_error = health_error;
	MHD_run(http->daemon);
}

bool http_has_scrapes(const struct http *http)
{
	for (size_t i = 0; i < LENGTH(http->clients); i++)
		if (http->clients[i].is_waiting)
			return true;
	return false;
}

void http_answer(struct http *http, char *body, size_t size)
{
	struct MHD_Response *response =
		body ? MHD_create_response_from_buffer(size, body, MHD_RESPMEM_MUST_FREE) : nullptr;

	if (response)
		MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
					"text/plain; version=0.0.4; charset=utf-8");
	for (size_t i = 0; i < LENGTH(http->clients); i++) {
		struct client *client = &http->clients[i];

		if (!TAKE_OR(client->is_waiting, false))
			continue;
		if (response)
			MHD_queue_response(client->connection, MHD_HTTP_OK, response);
		else
			reply(client->connection, MHD_HTTP_SERVICE_UNAVAILABLE, "no metrics now\n");
		MHD_resume_connection(client->connection);
	}
	if (response)
		MHD_destroy_response(response);
	else
		free(body);
}
