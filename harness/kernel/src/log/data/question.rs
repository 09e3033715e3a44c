//! Questions that a tool puts to a person, and the answers.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct QuestionsAsked {
    pub id: String,
    /// The call that waits.
    pub call_id: String,
    pub questions: Vec<Question>,
}

/// A person may always answer in their own words, beside or in place of the options.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Question {
    /// Unique among those that are asked together.
    pub id: String,
    /// Plain text.
    pub question: String,
    /// A word or two that name the topic.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub header: Option<String>,
    /// Markdown to read before answering, such as a plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub document: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<QuestionOption>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub multi_select: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct QuestionOption {
    pub label: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct QuestionsClosed {
    pub id: String,
    #[serde(flatten)]
    pub outcome: QuestionOutcome,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "lowercase")]
pub enum QuestionOutcome {
    /// One answer for each question, in their order.
    Answered { answers: Vec<QuestionAnswer> },
    /// The person chose not to answer.
    Dismissed,
    /// The turn was cancelled first.
    Cancelled,
    /// Nobody could be asked.
    Unavailable,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct QuestionAnswer {
    /// The question's.
    pub id: String,
    /// Labels of its options.
    #[serde(default)]
    pub selected: Vec<String>,
    /// The person's own words. They replace the choice, unless the question is `multi_select`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub custom: Option<String>,
}
