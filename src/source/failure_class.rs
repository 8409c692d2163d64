//! Tells from an outside program's message, or from an HTTP status, what is to blame for a failure.
//!
//! The class decides whether a lead is rejected for good, so in doubt a failure counts as one that can pass. A 403 is
//! never `NotFound`: servers also use it for rate limits and blocked networks. A 401 is `NotFound` only from git, since
//! that is how hosts answer for a deleted repository. From a registry it means that the user's credentials are missing.

use crate::error::ErrorClass;
use crate::text::pattern;
use crate::toolchain::DownloadError;

/// The class of a failed `git fetch` from a server.
pub fn of_git_fetch(message: &str) -> ErrorClass {
    // The server lacks the commit that was asked for by hash. It then hangs up, which is no fault of the network.
    if message.contains("not our ref") {
        return ErrorClass::Other;
    }
    let is_gone = pattern!(r"(?i)repository (\S+ )?not found|could not read Username").is_match(message)
        || has_status(message, &[401, 404, 410, 451]);
    match of_known_symptom(message) {
        Some(class) => class,
        None if is_gone => ErrorClass::NotFound,
        None if pattern!(r"unable to access|Authentication failed|Could not read from remote").is_match(message) => {
            ErrorClass::ServerUnavailable
        }
        None => ErrorClass::Other,
    }
}

/// Whether git's message suggests stale locks or broken objects in our own copy of a repository.
pub fn suggests_damaged_repository(message: &str) -> bool {
    pattern!(
        r"\.lock|corrupt|bad object|object file|loose object|inflate|unable to (read|unpack)|packfile|not a (git repository|tree)"
    )
    .is_match(message)
}

/// The class of a failed run of uv. `None` if the index answered, and has nothing that fits.
pub fn of_uv(message: &str) -> Option<ErrorClass> {
    let blames_index = pattern!(r"Failed to (fetch|download)|Request failed|network was disabled|Network connectivity");
    of_package_client(message, blames_index.is_match(message))
}

/// The class of a failed run of npm. `None` if the registry answered, and has nothing that fits.
pub fn of_npm(message: &str) -> Option<ErrorClass> {
    // We forbid npm to run git, so "git error" means a dependency that is not in the registry.
    let nothing_fits =
        pattern!(r"code (E404|ETARGET|ENOVERSIONS|ERESOLVE|EUNSUPPORTEDPROTOCOL|EINVALID\w+|EBADPLATFORM)|git error");
    of_package_client(message, !nothing_fits.is_match(message))
}

/// The class of a failed run of Cargo. `None` if the registry answered, and has nothing that fits.
pub fn of_cargo(message: &str) -> Option<ErrorClass> {
    let blames_registry =
        pattern!(r"failed to download|download of \S+ failed|successful HTTP response|network failure|class=Net");
    of_package_client(message, blames_registry.is_match(message))
}

/// The class of a failure of the `go` command. `None` if the proxy answered, and has nothing that fits.
pub fn of_go(message: &str) -> Option<ErrorClass> {
    of_package_client(message, pattern!(r"dial tcp|TLS handshake|x509: |proxyconnect|unexpected EOF").is_match(message))
}

/// The class of a failure of Maven's resolver. `None` if the repository answered, and has nothing that fits.
pub fn of_maven(message: &str) -> Option<ErrorClass> {
    of_package_client(message, pattern!(r"Could not transfer (artifact|metadata)").is_match(message))
}

fn of_package_client(message: &str, blames_registry: bool) -> Option<ErrorClass> {
    match of_known_symptom(message) {
        None if blames_registry || has_status(message, &[401]) => Some(ErrorClass::ServerUnavailable),
        class => class,
    }
}

/// The class of a request that our own HTTP client made.
pub fn of_download(error: &DownloadError) -> ErrorClass {
    match error {
        DownloadError::TooLarge(_) => ErrorClass::Other,
        DownloadError::Unreachable(message) => of_known_symptom(message).unwrap_or(ErrorClass::ServerUnavailable),
        DownloadError::Refused { status, .. } => match status.as_u16() {
            404 | 410 | 451 => ErrorClass::NotFound,
            status if BUSY_STATUSES.contains(&status) => ErrorClass::ServerBusy,
            _ => ErrorClass::ServerUnavailable,
        },
    }
}

pub fn reports_full_disk(message: &str) -> bool {
    pattern!(r"No space left|Disk quota exceeded|disk is full|\b(ENOSPC|EDQUOT)\b").is_match(message)
}

const BUSY_STATUSES: &[u16] = &[429, 500, 502, 503, 504];

/// Symptoms that mean the same whichever program reports them. The upper-case words are Node's error codes.
fn of_known_symptom(message: &str) -> Option<ErrorClass> {
    let busy = pattern!(
        r"(?i:too many requests|timed out|timeout was reached|network timeout|connection reset|early EOF)|\b(E\w*TIMEDOUT|ERR_SOCKET_TIMEOUT|ECONNRESET)\b"
    );
    let unreachable = pattern!(
        r"(?i)(could not|couldn't|failed to) (resolve (host|proxy|address)|connect to)|connection refused|network is unreachable"
    );
    if reports_full_disk(message) {
        Some(ErrorClass::DiskFull)
    } else if has_status(message, &[403]) {
        Some(ErrorClass::ServerUnavailable)
    } else if has_status(message, BUSY_STATUSES) || busy.is_match(message) {
        Some(ErrorClass::ServerBusy)
    } else if unreachable.is_match(message) {
        Some(ErrorClass::ServerUnavailable)
    } else {
        None
    }
}

/// Whether a message reports one of these HTTP statuses. A bare number is not enough, since it may be part of a version.
fn has_status(message: &str, statuses: &[u16]) -> bool {
    // `returned error: 403` and `HTTP 403` (git), `got 403` and `status code: 403` (Cargo), `code E403` (npm),
    // `response 403` (a proxy), and `403 Forbidden` (uv).
    let status = pattern!(
        r"(?:returned error: |HTTP |, got |status code: |code E|response )(\d{3})\b|\b(\d{3}) (?:Unauthorized|Forbidden|Too Many|Internal Server|Bad Gateway|Service Unavailable|Gateway Time)"
    );
    status.captures_iter(message).any(|found| {
        let (_, [digits]) = found.extract();
        digits.parse().is_ok_and(|number| statuses.contains(&number))
    })
}

#[cfg(test)]
mod tests {
    use ErrorClass::{DiskFull, NotFound, Other, ServerBusy, ServerUnavailable};

    use super::*;

    #[test]
    fn an_http_status_has_its_class_from_git_and_from_a_download() {
        for (status, from_git, from_download) in [
            (401, NotFound, ServerUnavailable),
            (403, ServerUnavailable, ServerUnavailable),
            (404, NotFound, NotFound),
            (410, NotFound, NotFound),
            (451, NotFound, NotFound),
            (429, ServerBusy, ServerBusy),
            (500, ServerBusy, ServerBusy),
            (502, ServerBusy, ServerBusy),
            (503, ServerBusy, ServerBusy),
            (504, ServerBusy, ServerBusy),
        ] {
            let message =
                format!("unable to access 'https://example.org/a': The requested URL returned error: {status}");
            assert_eq!(of_git_fetch(&message), from_git, "{status}");
            let refusal = DownloadError::Refused { status: status.try_into().unwrap(), explanation: String::new() };
            assert_eq!(of_download(&refusal), from_download, "{status}");
        }
    }

    #[test]
    fn git_tells_a_missing_repository_from_a_passing_failure() {
        for (message, class) in [
            ("fatal: repository 'https://example.org/a/' not found", NotFound),
            ("fatal: could not read Username for 'https://example.org': terminal prompts disabled", NotFound),
            ("remote: Repository not found.\nfatal: The requested URL returned error: 403", ServerUnavailable),
            ("unable to access 'https://example.org/503/': Could not resolve host: example.org", ServerUnavailable),
            ("fatal: early EOF", ServerBusy),
            ("fatal: write error: No space left on device\nfatal: early EOF", DiskFull),
            ("fatal: remote error: upload-pack: not our ref 1234\nfatal: early EOF", Other),
        ] {
            assert_eq!(of_git_fetch(message), class, "{message}");
        }
    }

    #[test]
    fn a_package_clients_network_failure_is_never_an_answer() {
        let forbidden = "a was not found in the package registry. An index returned a 403 Forbidden error";
        assert_eq!(of_uv(forbidden), Some(ServerUnavailable));
        assert_eq!(of_uv("a lack of valid authentication credentials (401 Unauthorized)"), Some(ServerUnavailable));
        assert_eq!(of_uv("Failed to fetch: HTTP status server error (503 Service Unavailable)"), Some(ServerBusy));
        assert_eq!(of_uv("Failed to write to the cache: Disk quota exceeded"), Some(DiskFull));
        assert_eq!(of_npm("code E403 403 Forbidden - GET https://example.org/a"), Some(ServerUnavailable));
        assert_eq!(of_npm("code ECONNREFUSED"), Some(ServerUnavailable));
        assert_eq!(of_npm("code ECONNRESET"), Some(ServerBusy));
        assert_eq!(of_npm("code ENOSPC"), Some(DiskFull));
        assert_eq!(of_cargo("failed to get successful HTTP response from `a`, got 429"), Some(ServerBusy));
        assert_eq!(of_cargo("failed to fetch `a`: unexpected http status code: 403"), Some(ServerUnavailable));
    }

    #[test]
    fn go_and_maven_tell_an_absent_package_from_a_registry_that_did_not_answer() {
        assert_eq!(of_go("a@v1.0.0: reading https://example.org/a/@v/v1.0.0.info: 404 Not Found"), None);
        assert_eq!(of_go("a@v1.0.0: reading https://example.org/a: 403 Forbidden"), Some(ServerUnavailable));
        assert_eq!(of_go("Get \"https://example.org/a\": dial tcp: lookup example.org"), Some(ServerUnavailable));
        assert_eq!(of_maven("Could not find artifact a:b:jar:1.503 in central"), None);
        assert_eq!(of_maven("Could not transfer artifact a:b:jar:1: status code: 429"), Some(ServerBusy));
    }

    #[test]
    fn names_and_versions_are_not_taken_for_symptoms() {
        assert_eq!(of_uv("Because there is no version of pytest-timeout==1.0.503 and you require it"), None);
        assert_eq!(of_npm("code ETARGET No matching version found for timed-out@0.0.429."), None);
        assert_eq!(of_npm("code E404 404 Not Found - GET https://example.org/a"), None);
        assert_eq!(of_cargo("failed to select a version for the requirement `a = \"^0.403\"`"), None);
    }
}
