//! Reads the pages that an advisory links to.
//!
//! Anybody can write an advisory, so a link must not lead to the user's own network.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use reqwest::{Client, Response};
use url::Url;

use crate::source::osv::may_show_code;
use crate::text::{pattern, without_tags};
use crate::toolchain::http_client;

const MAX_BYTES: usize = 2 << 20;
const MAX_REDIRECTS: usize = 4;
const TIMEOUT: Duration = Duration::from_secs(30);

/// A page's text. The error says why it was not read.
pub fn read(link: &str) -> Result<String> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut url = Url::parse(link).context("it is not an address")?;
    // We follow redirects ourselves, so that every address on the way is checked.
    for _ in 0..=MAX_REDIRECTS {
        let client = client_if_allowed(&url)?;
        let response =
            runtime.block_on(async { client.get(url.clone()).send().await }).map_err(reqwest::Error::without_url)?;
        if response.status().is_redirection()
            && let Some(location) = header(&response, "location")
        {
            url = url.join(location)?;
            continue;
        }
        return runtime.block_on(text_of(response));
    }
    bail!("it redirects too often")
}

/// A client for one request to `url`, if that is a public page which does not show the fix.
fn client_if_allowed(url: &Url) -> Result<Client> {
    ensure!(["http", "https"].contains(&url.scheme()) && url.username().is_empty(), "it is not a public web page");
    ensure!(!may_show_code(url.as_str()), "it may show the fix");
    let addresses: Vec<SocketAddr> = url.socket_addrs(|| None).context("its host is not known")?;
    ensure!(addresses.iter().all(|address| is_public(address.ip())), "it leads to a private address");
    // The addresses are pinned, so that the name cannot mean another one by the time we connect.
    let builder = http_client().resolve_to_addrs(url.host_str().unwrap_or_default(), &addresses);
    Ok(builder.redirect(reqwest::redirect::Policy::none()).timeout(TIMEOUT).build()?)
}

fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

async fn text_of(mut response: Response) -> Result<String> {
    ensure!(response.status().is_success(), "the server answered {}", response.status());
    let content_type = header(&response, "content-type").unwrap_or_default().to_owned();
    ensure!(pattern!("text/(html|plain|markdown)|json").is_match(&content_type), "it is not text");
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if bytes.len() >= MAX_BYTES {
            break;
        }
        bytes.extend_from_slice(&chunk);
    }
    let text = String::from_utf8_lossy(&bytes);
    Ok(if content_type.contains("html") { html_to_text(&text) } else { text.into_owned() })
}

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    match address.octets() {
        // "This network", and multicast with all above it.
        [0 | 224.., ..] => false,
        // Carrier-grade NAT, protocol assignments, and benchmarking.
        [100, 64..128, ..] | [192, 0, 0, _] | [198, 18 | 19, ..] => false,
        // Azure's platform address, which looks public but is local to each machine.
        [168, 63, 129, 16] => false,
        _ => !(address.is_private() || address.is_loopback() || address.is_link_local()),
    }
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    let is_global = matches!(address.segments(), [0x2000..0x4000, ..]);
    // Two blocks of the global range, 6to4 and Teredo, are tunnels to any IPv4 address.
    let is_tunnel = matches!(address.segments(), [0x2002, ..] | [0x2001, 0, ..]);
    is_global && !is_tunnel
}

/// The readable text of a page, with its paragraphs, and with its preformatted blocks fenced.
fn html_to_text(page: &str) -> String {
    let not_content = pattern!(r"(?is)<(script|style|nav|svg|head)\b.*?</(script|style|nav|svg|head)>|<!--.*?-->");
    let pre_tag = pattern!(r"(?i)</?pre\b[^>]*>");
    let end_of_block = pattern!(r"(?i)</(p|div|li|h\d|tr)>|<br ?/?>");
    let blank_lines = pattern!(r"\n\s*\n");

    let text = not_content.replace_all(page, "");
    let text = pre_tag.replace_all(&text, "\n```\n");
    let text = end_of_block.replace_all(&text, "\n\n");
    let text = without_tags(&text);
    blank_lines.replace_all(&text, "\n\n").trim().to_owned()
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
