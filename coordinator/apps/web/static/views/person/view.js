// The person behind a profile: what is known about them, and what they said.

import { viewer } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { chosen, go, onAddress } from "../../lib/route.js";
import { button, card, heading, select } from "../../ui/widgets.js";
import { showConversation, showConversations } from "./conversations.js";
import { forgetTopic } from "./forgetting.js";
import { showProfile } from "./profile.js";

function chooser() {
  const choose = (profile) => go({ namespace: viewer.namespace, profile, everyone: null });
  const options = [["", "Choose a profile"], ...viewer.profiles.map((name) => [name, name])];
  return card("Whose page?", null, select("Person", options, "", choose));
}

export function show(page, signal) {
  if (viewer.everyone)
    return page.append(heading("Person", "What is known about one profile's user."), chooser());
  const lead = `What is known about the user of the profile ${viewer.profile}, and how.`;
  const forget = viewer.writes && button("Forget a topic", forgetTopic, { glyph: "retract" });
  const body = h(".stack");
  page.append(heading("Person", lead, forget), body);

  let [showing, shownId] = [null, null];
  function showPart() {
    const { id } = chosen("id");
    if (showing && id === shownId) return;
    showing?.abort();
    [showing, shownId] = [new AbortController(), id];
    const until = AbortSignal.any([signal, showing.signal]);
    const [first, second] = [h(".stack"), h(".stack")];
    const jump = button("Go to the conversations", () => second.scrollIntoView(), {
      style: "quiet",
    });
    body.replaceChildren(id ? first : h(".person", h(".jump", jump), first, second));
    if (id) return showConversation(first, id, until);
    showProfile(first, until);
    showConversations(second, until);
  }
  showPart();
  onAddress(signal, showPart);
}
