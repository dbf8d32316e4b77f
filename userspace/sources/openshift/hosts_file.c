#include "sources/openshift/hosts_file.h"

#include <ctype.h>
#include <fcntl.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/log.h"

/* OpenShift's own, so that we take over its lines. */
#define MARKER "# openshift-generated-node-resolver"
#define HOSTS_BYTES_MAX (64 << 20)
#define ADDRESSES_MAX 64
#define POLL_EVERY_MS 500
/* For lines that someone else has removed. */
#define CHECK_EVERY_MS 5000

/* Returns false if the store cannot tell yet. */
static bool add_lines(const struct hosts_file *hosts, const char *service, uint16_t type,
		      byte_vector *lines)
{
	uint8_t name[DNS_NAME_MAX];
	struct name_text whole;
	struct answer answer;
	struct error ignored;
	const struct rrset *rrset;

	if (name_parse(service, hosts->env->cluster_domain, name, &ignored))
		return true;
	store_answer(&(struct question){ .store = &hosts->env->store,
					 .view = VIEW_HOST,
					 .name = name,
					 .type = type },
		     &answer);
	rrset = answer.step_count ? answer.steps[answer.step_count - 1].rrset : NULL;
	whole = name_text(name);
	whole.text[strlen(whole.text) - 1] = '\0';
	for (size_t i = 0; rrset && rrset->type == type && i < rrset->count && i < ADDRESSES_MAX;
	     i++) {
		struct ip ip = ip_from_bytes(rrset_first(rrset) + i * (rrset->size / rrset->count),
					     type == DNS_AAAA);
		AUTO_FREE char *line =
			xformat("%s %s %s " MARKER "\n", ip_text(&ip).text, service, whole.text);

		vector_append(lines, line, strlen(line));
	}
	return !answer.incomplete;
}

static bool is_marked(const unsigned char *line, size_t length)
{
	while (length && isspace(line[length - 1]))
		length--;
	return length >= strlen(MARKER) &&
	       !memcmp(line + length - strlen(MARKER), MARKER, strlen(MARKER));
}

/* Ours go where the first of them stood, so that an unchanged file stays as it is. */
static void rewrite(const byte_vector *present, const byte_vector *lines, byte_vector *next)
{
	bool is_placed = !lines->count;

	vector_reserve(next, present->count + 1);
	for (size_t at = 0, length; at < present->count; at += length) {
		const unsigned char *line = present->items + at,
				    *end = memchr(line, '\n', present->count - at);

		length = end ? (size_t)(end + 1 - line) : present->count - at;
		if (!is_marked(line, length)) {
			vector_append(next, line, length);
		} else if (!is_placed) {
			vector_append(next, lines->items, lines->count);
			is_placed = true;
		}
	}
	if (is_placed)
		return;
	if (next->count && next->items[next->count - 1] != '\n')
		vector_push(next, '\n');
	vector_append(next, lines->items, lines->count);
}

/* In place, as it may be a bind mount. A crash spares what precedes the first difference. */
static int write_difference(int fd, const byte_vector *present, const byte_vector *next,
			    struct error *error)
{
	size_t same = 0;

	while (same < present->count && same < next->count &&
	       present->items[same] == next->items[same])
		same++;
	if (same == present->count && same == next->count)
		return 0;
	/* A full disk must fail before anything is overwritten. */
	if (next->count > present->count &&
	    fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)next->count) && errno != EOPNOTSUPP)
		return error_system(error, errno, "cannot make room in it");
	errno = ENOSPC;
	if (pwrite(fd, next->items + same, next->count - same, (off_t)same) ==
		    (ssize_t)(next->count - same) &&
	    !ftruncate(fd, (off_t)next->count) && !fsync(fd))
		return 0;
	return error_system(error, errno, "cannot write it");
}

static void update_file(void *context)
{
	struct hosts_file *hosts = context;
	int fd = open(hosts->path, O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0644);
	AUTO_VECTOR byte_vector present = { 0 }, next = { 0 };

	if (fd < 0) {
		hosts->err = error_system(&hosts->error, errno, "cannot open it");
		return;
	}
	hosts->err = file_read_fd(fd, HOSTS_BYTES_MAX, &present, &hosts->error);
	if (!hosts->err) {
		rewrite(&present, &hosts->lines, &next);
		hosts->err = write_difference(fd, &present, &next, &hosts->error);
	}
	close(fd);
}

static void on_updated(void *context)
{
	struct hosts_file *hosts = context;

	if (hosts->err)
		error_prepend(&hosts->error, "--hosts-file %s", hosts->path);
	if (hosts->err && strcmp(hosts->error.text, hosts->failure.text) != 0)
		log_warning("%s", hosts->error.text);
	hosts->failure = hosts->err ? hosts->error : (struct error){ .text = "" };
	hosts->checked_ms = timers_now(hosts->env->timers);
	timer_set(hosts->env->timers, &hosts->timer, hosts->checked_ms + POLL_EVERY_MS);
}

static void on_timer(struct timer *timer)
{
	struct hosts_file *hosts = container_of(timer, struct hosts_file, timer);
	uint64_t now = timers_now(hosts->env->timers);
	bool is_known = !hosts->env->store.half_updated, has_changed;
	byte_vector lines = { 0 };

	vector_for_each (service, &hosts->services)
		is_known = is_known && add_lines(hosts, *service, DNS_A, &lines) &&
			   add_lines(hosts, *service, DNS_AAAA, &lines);
	has_changed = lines.count != hosts->lines.count ||
		      (lines.count && memcmp(lines.items, hosts->lines.items, lines.count) != 0);
	if (is_known &&
	    (has_changed || !hosts->checked_ms || now >= hosts->checked_ms + CHECK_EVERY_MS)) {
		vector_free(&hosts->lines);
		hosts->lines = lines;
		worker_submit(hosts->env->disk, update_file, on_updated, hosts);
		return;
	}
	vector_free(&lines);
	timer_set(hosts->env->timers, timer, now + POLL_EVERY_MS);
}

void hosts_file_start(struct hosts_file *hosts, struct env *env)
{
	hosts->env = env;
	hosts->timer.fire = on_timer;
	timer_set(env->timers, &hosts->timer, timers_now(env->timers));
}
