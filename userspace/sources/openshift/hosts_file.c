#include "sources/openshift/hosts_file.h"

#include <ctype.h>
#include <fcntl.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/log.h"

/* OpenShift's own, so that we take over its lines. */
#define MARKER "# openshift-generated-node-resolver"
/* While its node resolver runs, that removes all lines with its marker that it would not write. */
#define OWN_MARKER "# wiredns-generated"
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
			xformat("%s %s %s \n", ip_text(&ip).text, service, whole.text);

		vector_append(lines, line, strlen(line));
	}
	return !answer.incomplete;
}

struct line {
	const unsigned char *text;
	size_t length; /* with its end */
};

/* Start with a zeroed `line`. */
static bool next_line(const byte_vector *text, struct line *line)
{
	size_t at = line->text ? (size_t)(line->text - text->items) + line->length : 0;
	const unsigned char *end;

	if (at == text->count)
		return false;
	line->text = text->items + at;
	end = memchr(line->text, '\n', text->count - at);
	line->length = end ? (size_t)(end + 1 - line->text) : text->count - at;
	return true;
}

static bool is_marked(struct line line, const char *marker)
{
	while (line.length && isspace(line.text[line.length - 1]))
		line.length--;
	return line.length >= strlen(marker) &&
	       !memcmp(line.text + line.length - strlen(marker), marker, strlen(marker));
}

static void collect_marked(const byte_vector *text, const char *marker, byte_vector *marked)
{
	marked->count = 0;
	for (struct line line = { 0 }; next_line(text, &line);) {
		if (is_marked(line, marker))
			vector_append(marked, line.text, line.length);
	}
}

static bool is_same_text(const byte_vector *a, const byte_vector *b)
{
	return a->count == b->count && (!a->count || !memcmp(a->items, b->items, a->count));
}

/* Our own marker tells a later daemon what this one has found. */
static void notice_node_resolver(struct hosts_file *hosts, const byte_vector *present)
{
	AUTO_VECTOR byte_vector theirs = { 0 }, own = { 0 };

	collect_marked(present, MARKER, &theirs);
	collect_marked(present, OWN_MARKER, &own);
	if (hosts->is_shared || !(own.count || (hosts->has_left && theirs.count &&
						!is_same_text(&theirs, &hosts->left))))
		return;
	hosts->is_shared = true;
	log_info("--hosts-file %s: OpenShift's node resolver writes it too, so its lines stay",
		 hosts->path);
}

/* Whether `marked` is the line `wanted` with a marker. */
static bool says_the_same(struct line marked, struct line wanted)
{
	return marked.length >= wanted.length &&
	       !memcmp(marked.text, wanted.text, wanted.length - 1);
}

/* A line of the node resolver's stays unless we know it to be wrong, in case that has stopped. */
static bool stays(const struct hosts_file *hosts, struct line marked)
{
	for (struct line wanted = { 0 }; next_line(&hosts->lines, &wanted);) {
		if (says_the_same(marked, wanted))
			return true;
	}
	vector_for_each (service, &hosts->services) {
		AUTO_FREE char *word = xformat(" %s ", *service);

		if (memmem(marked.text, marked.length, word, strlen(word)))
			return false;
	}
	return true;
}

/* Appends the wanted lines, but for those that the node resolver has. */
static void append_own(const struct hosts_file *hosts, const byte_vector *present,
		       byte_vector *next)
{
	const char *marker = hosts->is_shared ? OWN_MARKER "\n" : MARKER "\n";
	AUTO_VECTOR byte_vector theirs = { 0 };

	if (hosts->is_shared)
		collect_marked(present, MARKER, &theirs);
	for (struct line wanted = { 0 }; next_line(&hosts->lines, &wanted);) {
		bool is_there = false;

		for (struct line line = { 0 }; next_line(&theirs, &line);)
			is_there |= says_the_same(line, wanted);
		if (is_there)
			continue;
		if (next->count && next->items[next->count - 1] != '\n')
			vector_push(next, '\n');
		vector_append(next, wanted.text, wanted.length - 1);
		vector_append(next, marker, strlen(marker));
	}
}

/*
 * Ours go where the first marked line stood. So an unchanged file stays as it is, and the node
 * resolver's lines stay last, where it puts them.
 */
static void rewrite(const struct hosts_file *hosts, const byte_vector *present, byte_vector *next)
{
	bool is_placed = false;

	vector_reserve(next, present->count + 1);
	for (struct line line = { 0 }; next_line(present, &line);) {
		bool is_theirs = is_marked(line, MARKER), is_own = is_marked(line, OWN_MARKER);

		if ((is_theirs || is_own) && !is_placed) {
			append_own(hosts, present, next);
			is_placed = true;
		}
		if (is_theirs ? hosts->is_shared && stays(hosts, line) : !is_own)
			vector_append(next, line.text, line.length);
	}
	if (!is_placed)
		append_own(hosts, present, next);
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
	/* The node resolver empties the file before it writes it, so that one is left for a round.
	 */
	if (!hosts->err && (present.count || !hosts->had_text)) {
		notice_node_resolver(hosts, &present);
		rewrite(hosts, &present, &next);
		hosts->err = write_difference(fd, &present, &next, &hosts->error);
		hosts->has_left = !hosts->err;
		collect_marked(&next, MARKER, &hosts->left);
	}
	hosts->had_text = next.count;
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
	has_changed = !is_same_text(&lines, &hosts->lines);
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

void hosts_file_free(struct hosts_file *hosts)
{
	vector_free(&hosts->lines);
	vector_free(&hosts->left);
	string_vector_free(&hosts->services);
}
