/*
 * Usage: memload PORT REQUESTS. Loads a memcached on loopback, and prints the requests a second.
 * Each connection has one request under way: nine in ten get a key, and the rest set one.
 */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "timing.h"

#define CONNECTIONS 32
#define KEYS 10000
#define VALUE_SIZE 100

static int connect_to(int port)
{
	struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) }, { 0 } };
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) != 0)
		exit(1);
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	return fd;
}

static void ask(int fd)
{
	char text[VALUE_SIZE + 64];
	long key = random() % KEYS;
	int length = random() % 10 ? sprintf(text, "get key%ld\r\n", key)
				   : sprintf(text, "set key%ld 0 0 %d\r\n%0*ld\r\n", key,
					     VALUE_SIZE, VALUE_SIZE, key);

	if (write(fd, text, length) != length)
		exit(1);
}

/* Both END and STORED end so. */
static void hear(int fd)
{
	char text[4096];
	ssize_t length = 0;

	while (length < 3 || memcmp(text + length - 3, "D\r\n", 3) != 0) {
		ssize_t got = read(fd, text + length, sizeof(text) - length);

		if (got <= 0)
			exit(1);
		length += got;
	}
}

int main(int argc, char **argv)
{
	int fds[CONNECTIONS];

	if (argc != 3)
		return 2;
	for (int i = 0; i < CONNECTIONS; i++)
		ask(fds[i] = connect_to(atoi(argv[1])));

	long requests = atol(argv[2]);
	double start = now_ns();

	for (long i = 0; i < requests; i++) {
		hear(fds[i % CONNECTIONS]);
		ask(fds[i % CONNECTIONS]);
	}
	printf("%f\n", (double)requests * 1e9 / (now_ns() - start));
	for (int i = 0; i < CONNECTIONS; i++)
		hear(fds[i]);
	return 0;
}
