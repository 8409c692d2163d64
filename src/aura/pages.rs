//! Reads the pages that an advisory links to. Anybody can write an advisory, so a link must not lead to the user's own network.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use url::Url;

use crate::source::osv::may_show_code;
use crate::text::pattern;
use crate::toolchain::http_client;

const MOST_BYTES: usize = 2 << 20;
const MOST_REDIRECTS: usize = 4;

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => {
            let is_reserved = matches!(
                address.octets(),
                [0 | 224.., ..] | [100, 64..128, ..] | [192, 0, 0, _] | [198, 18 | 19, ..] | [168, 63, 129, 16]
            );
            !(address.is_private() || address.is_loopback() || address.is_link_local() || is_reserved)
        }
        // Of the global range, two blocks are tunnels to any IPv4 address.
        IpAddr::V6(address) => {
            matches!(address.segments(), [0x2000..0x4000, ..])
                && !matches!(address.segments(), [0x2002, ..] | [0x2001, 0, ..])
        }
    }
}

/// A page's text. The error says why it was not read.
pub fn read(link: &str) -> Result<String> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut url = Url::parse(link).context("it is not an address")?;
    for _ in 0..=MOST_REDIRECTS {
        ensure!(["http", "https"].contains(&url.scheme()) && url.username().is_empty(), "it is not a public web page");
        ensure!(!may_show_code(url.as_str()), "it may show the fix");
        let addresses: Vec<SocketAddr> = url.socket_addrs(|| None).context("its host is not known")?;
        ensure!(addresses.iter().all(|address| is_public(address.ip())), "it leads to a private address");
        // Pinned, so that the name cannot mean another address by the time we connect.
        let client = http_client().resolve_to_addrs(url.host_str().unwrap_or_default(), &addresses);
        let client = client.redirect(reqwest::redirect::Policy::none()).timeout(Duration::from_secs(30)).build()?;
        let mut response =
            runtime.block_on(async { client.get(url.clone()).send().await }).map_err(reqwest::Error::without_url)?;
        let header = |name: &str| response.headers().get(name).and_then(|value| value.to_str().ok()).map(str::to_owned);
        if let Some(next) = header("location").filter(|_| response.status().is_redirection()) {
            url = url.join(&next)?;
            continue;
        }
        ensure!(response.status().is_success(), "the server answered {}", response.status());
        let (kind, mut bytes) = (header("content-type").unwrap_or_default(), Vec::new());
        ensure!(pattern!("text/(html|plain|markdown)|json").is_match(&kind), "it is not text");
        while let Some(chunk) = runtime.block_on(response.chunk())?.filter(|_| bytes.len() < MOST_BYTES) {
            bytes.extend_from_slice(&chunk);
        }
        let text = String::from_utf8_lossy(&bytes);
        return Ok(if kind.contains("html") { without_markup(&text) } else { text.into_owned() });
    }
    bail!("it redirects too often")
}

fn without_markup(page: &str) -> String {
    let text = pattern!(r"(?is)<(script|style|nav|svg|head)\b.*?</(script|style|nav|svg|head)>|<!--.*?-->")
        .replace_all(page, "");
    let text = pattern!(r"(?i)</?pre\b[^>]*>").replace_all(&text, "\n```\n");
    let text = pattern!(r"(?i)</(p|div|li|h\d|tr)>|<br ?/?>").replace_all(&text, "\n\n");
    let text = crate::text::without_tags(&text);
    pattern!(r"\n\s*\n").replace_all(&text, "\n\n").trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_global_addresses_are_public() {
        let private = "0.0.0.0 10.1.2.3 127.0.0.2 169.254.0.9 172.16.0.1 192.168.1.1 100.64.0.1 255.255.255.255 ::1 :: fe80::1 fd00::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1::";
        assert_eq!(private.split(' ').find(|address| is_public(address.parse().unwrap())), None);
        assert!(["203.0.113.7", "2001:db8::1"].iter().all(|address| is_public(address.parse().unwrap())));
    }
}
