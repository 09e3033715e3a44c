//! Commands, where one process has all the sessions.

use std::time::Duration;

use harness_kernel::hosting::commands::*;
use harness_kernel::*;
use serde::{Deserialize, Serialize};

use crate::rig::{Rig, id};

async fn prompt(rig: &Rig, text: &str) -> Result<Queued, Error> {
    let content = vec![Block::text(text)];
    rig.agents.ask(&id(), Prompt { content, delivery: Delivery::FollowUp }).await
}

#[derive(Serialize, Deserialize)]
struct Halve(u32);

impl Command for Halve {
    const NAME: &'static str = "test/halve";
    type Reply = Result<u32, String>;
}

#[tokio::test(start_paused = true)]
async fn asking_resumes_a_session_and_peeking_does_not() {
    let rig = Rig::new().await;
    let handler = rig.ctx.add_command(|_, Halve(number)| {
        assert_ne!(number, 0, "told to panic");
        Ok(if number % 2 == 0 { Ok(number / 2) } else { Err("odd".into()) })
    });
    assert_eq!(rig.agents.ask(&id(), Halve(4)).await, Err(StoreError::NotFound(id()).into()));
    rig.agent().await.close().await;
    assert_eq!(rig.agents.peek(&id(), Halve(4)).await, Ok(None));
    assert_eq!(rig.agents.ask(&id(), Halve(3)).await, Ok(Err("odd".into())));
    assert!(rig.agents.ask(&id(), Halve(0)).await.unwrap_err().to_string().contains("panicked"));
    assert_eq!(rig.agents.peek(&id(), Halve(4)).await, Ok(Some(Ok(2))));
    handler.undo();
    assert!(rig.agents.ask(&id(), Halve(4)).await.unwrap_err().to_string().contains("no plugin"));
}

#[tokio::test(start_paused = true)]
async fn each_prompt_finds_its_own_outcome_in_the_log() {
    let mut rig = Rig::new().await;
    rig.agent().await;
    let mut queued = Vec::new();
    for text in ["a", "b", "c", "d"] {
        queued.push(prompt(&rig, text).await.unwrap());
    }
    let message_id = queued[2].message_id.clone();
    assert_eq!(rig.agents.ask(&id(), Withdraw { message_id }).await, Ok(true));
    for answer in ["A", "B", "D"] {
        rig.asked().await.say(answer);
    }
    let expected = [("A", "completed"), ("B", "completed"), ("", "aborted"), ("D", "completed")];
    for (queued, expected) in queued.iter().zip(expected) {
        let outcome = rig.agents.outcome(&id(), queued).await.unwrap();
        assert_eq!((&*outcome.text, outcome.reason.kind()), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_prompt_that_was_refused_never_runs() {
    let mut rig = Rig::new().await;
    let agent = rig.agent().await;
    prompt(&rig, "first").await.unwrap();
    let asked = rig.asked().await;
    *rig.disk.refusal.lock() = Some(StoreError::Failed("full".into()));
    assert!(prompt(&rig, "refused").await.is_err());
    *rig.disk.refusal.lock() = None;
    asked.say("done");
    agent.idle().await;
    assert_eq!(agent.turn(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_chosen_model_outlasts_its_agent() {
    let rig = Rig::new().await;
    rig.agent().await;
    let choice = SetModel { provider: None, model: Some("chosen".into()) };
    rig.agents.ask(&id(), choice).await.unwrap();
    rig.agents.close(&id()).await;
    assert_eq!(rig.agent().await.route().unwrap().model, "chosen");
}

#[tokio::test(start_paused = true)]
async fn a_drain_ends_the_turn_and_keeps_what_waits() {
    let mut rig = Rig::new().await;
    rig.agent().await;
    prompt(&rig, "first").await.unwrap();
    prompt(&rig, "second").await.unwrap();
    let asked = rig.asked().await;
    tokio::join!(rig.agents.drain(Duration::from_secs(60)), async { asked.say("done") });
    assert_eq!(rig.stored("turn/end", "/reason/kind").await, ["completed"]);
    assert_eq!(prompt(&rig, "late").await, Err(Error::Closed(id())));
    let successor = Rig::on(rig.disk.clone()).await;
    assert_eq!(successor.agent().await.queued(data::Queue::NextTurn)[0].text(), "second");
}
