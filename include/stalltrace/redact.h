/* Takes secrets out of the text that a job gave to a call. The tracer does it before an event is written, and the
 * analyzer again as it reads, for older traces. Text is changed in place, and only gets shorter. */
#ifndef STALLTRACE_REDACT_H
#define STALLTRACE_REDACT_H

#include <stalltrace/events.h>
#include <stdbool.h>
#include <string.h>

#define ST_DIGITS "0123456789"
#define ST_ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" ST_DIGITS
#define ST_LONGEST_EXTENSION 11 /* safetensors */
#define ST_MOST_SPACES_IN_NAME 3
#define ST_LONGEST_BARE_NAME 32 /* without an extension */

static inline void st_cut_text(char *from, const char *to)
{
    memmove(from, to, strlen(to) + 1);
}

/* What follows a URL's scheme. A password may hold any character, a slash too, and its end may have been cut off. So a
 * colon that is not a host's port means a password, wherever the @ is. */
static inline void st_redact_authority(char *authority)
{
    size_t length = strcspn(authority, "/?#\n");
    const char *chain = strstr(authority, "::"); /* fsspec's, as in zip://a.jpg::https://host/b.zip */
    if (chain && chain < authority + length && strncmp(authority + length - 1, ":/", 2) == 0)
        length = (size_t)(chain - authority);
    char *at = (char *)memrchr(authority, '@', length);
    const char *colon = *authority == '[' ? NULL : (const char *)memchr(authority, ':', length);
    bool has_password = colon && (!colon[1] || colon + 1 + strspn(colon + 1, ST_DIGITS) != authority + length);
    bool names_user = colon && !memchr(authority, '.', (size_t)(colon - authority)) &&
                      strncmp(authority, "localhost:", strlen("localhost:")) != 0 &&
                      authority[strcspn(authority, "@\n")] == '@';
    if (!at && (has_password || names_user)) {
        at = authority + strcspn(authority, "@\n");
        if (*at != '@') {
            st_cut_text(authority, at);
            return;
        }
        at = (char *)memrchr(at, '@', strcspn(at, "/?#\n"));
    }
    if (at)
        st_cut_text(authority, at + 1);
}

/* Each line's URLs lose their user, password, query and fragment. A path library turns :// into :/, and puts the
 * working folder in front. A file that is named after a URL has only the query. */
static inline void st_redact_urls(char *text)
{
    bool in_url = false;
    for (char *at = text; *(at += strcspn(at, ":?#\n")); at += *at != '\0') {
        size_t rest = strcspn(at, "\n");
        if (*at == ':' && at[1] == '/' && at > text && strchr(ST_ALPHANUMERIC, at[-1])) {
            in_url = true;
            at += strspn(at + 1, "/");
            st_redact_authority(at + 1);
        } else if ((*at == '?' && (in_url || memchr(at, '=', rest))) || (*at == '#' && in_url)) {
            st_cut_text(at, at + rest);
        }
        in_url &= *at != '\n';
    }
}

static inline bool st_has_extension(const char *name)
{
    const char *dot = strrchr(name, '.');
    size_t length = dot ? strspn(dot + 1, ST_ALPHANUMERIC) : 0;
    return length && length <= ST_LONGEST_EXTENSION && !dot[1 + length];
}

static inline size_t st_count_character(const char *text, char wanted)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == wanted;
    return count;
}

/* Libraries try a sample's text, a token or an encoded image as a file name, to tell which they were given. */
static inline bool st_looks_like_path(const char *text)
{
    for (const char *at = text; *at; at++)
        if ((unsigned char)*at < ' ' || strchr("\"<>{}|;", *at))
            return false;
    const char *slash = strrchr(text, '/');
    const char *name = slash ? slash + 1 : text;
    size_t spaces = st_count_character(text, ' ');
    bool is_web_token = strncmp(text, "eyJ", strlen("eyJ")) == 0;
    bool has_login = strcspn(text, ":") < strcspn(text, "/") && strchr(text, '@') && !strstr(text, ":/");
    if (is_web_token || has_login)
        return false;
    if (!slash)
        return st_has_extension(name) && !spaces && !strpbrk(text, "@:");
    bool is_rooted = strchr("/.~", *text) || strstr(text, ":/");
    if (st_has_extension(name))
        return spaces <= ST_MOST_SPACES_IN_NAME && (is_rooted || strcspn(text, " ") > strcspn(text, "/"));
    bool is_encoded = strchr(text, '+') || strlen(name) > ST_LONGEST_BARE_NAME || strncmp(text, "/9j/", 4) == 0;
    return is_rooted && !spaces && !is_encoded;
}

/* `function` failed on `target`: a path, or for the calls of the network a host or an address. */
static inline void st_redact_failed_target(const char *function, char *target)
{
    bool is_host = strcmp(function, "connect") == 0 || strncmp(function, "get", strlen("get")) == 0;
    bool is_address = *target && !target[strspn(target, ST_DIGITS "abcdef.:[]")] && strchr(target, ':');
    st_redact_urls(target);
    if (is_host ? target[strspn(target, ST_ALPHANUMERIC "-_.:[]/")] != '\0'
                : !is_address && !st_looks_like_path(target))
        *target = '\0';
}

/* The event's text must be writable, unless it is empty. */
static inline void st_redact_event(enum st_event_type type, const union st_event *event)
{
    if (type == ST_EVENT_failure && *event->failure.target) {
        st_redact_failed_target(event->failure.function, (char *)event->failure.target);
    } else if (st_is_call(type) && *event->call_event.target) {
        const struct st_call_event *call = &event->call_event;
        bool failed = type == ST_EVENT_connect && call->fd < 0 ? call->result != 0 : call->error != 0;
        if (failed)
            st_redact_failed_target(call->function, (char *)call->target);
        else
            st_redact_urls((char *)call->target);
    } else if (type == ST_EVENT_reopened) {
        st_redact_urls((char *)event->reopened.path);
    } else if (type == ST_EVENT_item) {
        st_redact_urls((char *)event->item.files);
    } else if (type == ST_EVENT_code) {
        st_redact_urls((char *)event->code.file);
    } else if (type == ST_EVENT_loader) {
        st_redact_urls((char *)event->loader.file);
    } else if (type == ST_EVENT_exception) {
        st_redact_urls((char *)event->exception.file);
    }
}

#endif
