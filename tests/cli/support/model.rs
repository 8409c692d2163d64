//! A scripted model server on loopback, in either provider's format.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

pub const KEY: &str = "marker-key-0123456789";
pub const SUBMIT: &str = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT";

#[derive(Clone)]
pub enum Reply {
    Say(String),
    /// A call of the tool `bash`.
    Run(String),
    /// The same, cut off at the length limit.
    Truncated(String),
    /// A status, further header lines, and a body.
    Raw(u16, &'static str, String),
    Cut,
    Endless,
    Silence,
}

pub fn run(command: &str) -> Reply {
    Reply::Run(command.to_owned())
}

pub fn answer(document: Value) -> Reply {
    Reply::Say(document.to_string())
}

pub fn refusal(status: u16, message: &str) -> Reply {
    Reply::Raw(status, "Retry-After: 0\r\n", json!({"error": {"message": message}}).to_string())
}

#[derive(Clone)]
pub struct Asked {
    /// The request's line and headers, in lower case.
    pub head: String,
    pub body: Value,
}

impl Asked {
    pub fn first(&self) -> String {
        super::text_of(&self.body["messages"][0]["content"])
    }

    /// How often the model has answered in this conversation.
    pub fn turn(&self) -> usize {
        self.body["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "assistant").count()
    }
}

pub struct Server {
    pub url: String,
    asked: Arc<Mutex<Vec<Asked>>>,
}

impl Server {
    pub fn answering(script: impl Fn(&Asked) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), asked: Arc::default() };
        let (log, script) = (server.asked.clone(), Arc::new(script));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (log, script) = (log.clone(), script.clone());
                std::thread::spawn(move || {
                    let asked = read(&stream);
                    log.lock().unwrap().push(asked.clone());
                    write(&stream, &asked, script(&asked))
                });
            }
        });
        server
    }

    /// One reply a request. The last is repeated.
    pub fn in_order(replies: impl IntoIterator<Item = Reply>) -> Self {
        let replies = Mutex::new(Vec::from_iter(replies));
        Self::answering(move |_| {
            let mut replies = replies.lock().unwrap();
            if replies.len() > 1 { replies.remove(0) } else { replies[0].clone() }
        })
    }

    /// Every conversation runs these commands, and then submits.
    pub fn running(commands: &[&str]) -> Self {
        let commands: Vec<Reply> = commands.iter().map(|command| run(command)).collect();
        Self::answering(move |asked| commands.get(asked.turn()).cloned().unwrap_or(run(SUBMIT)))
    }

    pub fn asked(&self) -> Vec<Asked> {
        self.asked.lock().unwrap().clone()
    }

    /// A command line that uses this server as the model `openai/scripted`, unless it names another.
    pub fn line<'a>(&'a self, words: &[&'a str]) -> Vec<&'a str> {
        let model = if words.contains(&"--model") { &[][..] } else { &["--model", "openai/scripted"] };
        [words, model, &["--json", "--base-url", &self.url]].concat()
    }
}

fn read(stream: &TcpStream) -> Asked {
    let mut reader = BufReader::new(stream);
    let lines = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let head = lines.collect::<Vec<_>>().join("\n").to_lowercase();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).unwrap_or(0);
    Asked { body: serde_json::from_reader(reader.take(length)).unwrap_or_default(), head }
}

fn write(mut stream: &TcpStream, asked: &Asked, reply: Reply) -> std::io::Result<()> {
    let (status, headers, body) = match reply {
        Reply::Say(text) => (200, "", completion(asked, &text, None, false)),
        Reply::Run(command) => (200, "", completion(asked, "Next.", Some(command), false)),
        Reply::Truncated(command) => (200, "", completion(asked, "Next.", Some(command), true)),
        Reply::Raw(status, headers, body) => (status, headers, body),
        Reply::Cut => return write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: 500\r\n\r\n{{\"choices\""),
        Reply::Silence => return stream.read(&mut [0]).map(drop),
        Reply::Endless => {
            write!(stream, "HTTP/1.1 200 OK\r\n\r\n")?;
            return std::io::copy(&mut std::io::repeat(b' '), &mut stream).map(drop);
        }
    };
    let fixed = "Content-Type: application/json\r\nConnection: close";
    write!(stream, "HTTP/1.1 {status} Scripted\r\n{fixed}\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len())
}

/// Each reply takes 1,000 tokens in, 600 of them cached, and gives 100.
fn completion(asked: &Asked, text: &str, command: Option<String>, is_cut: bool) -> String {
    let (id, input) =
        (format!("call-{}", asked.body.to_string().len()), command.map(|command| json!({"command": command})));
    let ending = |cut, called, said| {
        if is_cut {
            cut
        } else if input.is_some() {
            called
        } else {
            said
        }
    };
    if asked.head.starts_with("post /v1/responses") {
        let call = input.iter().map(|input| json!({"type": "function_call", "id": "item", "call_id": id, "name": "bash", "arguments": input.to_string()}));
        let usage = json!({"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100, "input_tokens_details": {"cached_tokens": 600}, "output_tokens_details": {"reasoning_tokens": 0}});
        return json!({"id": id, "object": "response", "created_at": 1, "model": "scripted", "status": "completed", "output": call.collect::<Vec<_>>(), "usage": usage}).to_string();
    }
    if asked.head.starts_with("post /v1/messages") {
        let mut content = vec![
            json!({"type": "thinking", "thinking": "Hm.", "signature": "signed"}),
            json!({"type": "text", "text": text}),
        ];
        content.extend(input.iter().map(|input| json!({"type": "tool_use", "id": id, "name": "bash", "input": input})));
        let usage = json!({"input_tokens": 400, "cache_read_input_tokens": 600, "output_tokens": 100});
        let stop = ending("max_tokens", "tool_use", "end_turn");
        return json!({"id": id, "type": "message", "role": "assistant", "model": "scripted", "content": content, "stop_reason": stop, "usage": usage}).to_string();
    }
    let calls = input.as_ref().map(
        |input| json!([{"id": id, "type": "function", "function": {"name": "bash", "arguments": input.to_string()}}]),
    );
    let message = json!({"role": "assistant", "content": text, "reasoning_content": "Hm.", "tool_calls": calls});
    let usage = json!({"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100, "prompt_tokens_details": {"cached_tokens": 600}});
    let choice = json!({"index": 0, "message": message, "finish_reason": ending("length", "tool_calls", "stop")});
    json!({"id": id, "object": "chat.completion", "created": 1, "model": "scripted", "choices": [choice], "usage": usage}).to_string()
}

/// A command that applies a patch.
pub fn applying(patch: &Value) -> String {
    format!("git apply <<'END_OF_PATCH'\n{}END_OF_PATCH", super::text_of(patch))
}
